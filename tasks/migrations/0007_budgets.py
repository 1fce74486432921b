"""Budgets. Destinations that take spend alerts take those of budgets too."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def add_kind(apps: Any, schema_editor: Any) -> None:
    for destination in apps.get_model("tasks", "Destination").objects.using(schema_editor.connection.alias):
        if "spend" in destination.kinds:
            destination.kinds.append("budget")
            destination.save(update_fields=["kinds"])


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0006_greeting_and_contact"),
    ]

    operations = [
        migrations.CreateModel(
            name="Budget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("amount", models.BigIntegerField(null=True)),
                ("currency", models.TextField(default="USD")),
                ("duration", models.BigIntegerField(null=True)),
                ("agent", models.TextField(default="")),
                ("type", models.TextField(default="")),
                ("enforced", models.BooleanField(default=False)),
                ("by", models.TextField(default="")),
                ("changed_at", models.BigIntegerField(default=0)),
                ("swept_at", models.BigIntegerField(default=0)),
            ],
            options={
                "db_table": "budget",
            },
        ),
        migrations.CreateModel(
            name="Breach",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("amount", models.BigIntegerField(null=True)),
                ("currency", models.TextField()),
                ("duration", models.BigIntegerField(null=True)),
                ("limit", models.TextField()),
                ("passed_at", models.BigIntegerField()),
                ("spent", models.BigIntegerField()),
                ("enforced_at", models.BigIntegerField(null=True)),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.taskrow",
                    ),
                ),
                (
                    "budget",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="breaches",
                        to="tasks.budget",
                    ),
                ),
            ],
            options={
                "db_table": "budget_breach",
            },
        ),
        migrations.CreateModel(
            name="BreachTask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("handled", models.TextField()),
                ("at", models.BigIntegerField()),
                (
                    "breach",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="tasks.breach",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "budget_breach_task",
                "indexes": [models.Index(fields=["task"], name="breach_task_by_task")],
                "constraints": [models.UniqueConstraint(fields=("breach", "task"), name="breach_task_identity")],
            },
        ),
        migrations.AddConstraint(
            model_name="breach",
            constraint=models.UniqueConstraint(fields=("task", "budget"), name="breach_identity"),
        ),
        migrations.AddField(model_name="eventrow", name="imported", field=models.BooleanField(null=True)),
        migrations.RunPython(add_kind, migrations.RunPython.noop),
    ]

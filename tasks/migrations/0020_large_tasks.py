"""Rows for the entries of large tasks, and for the sums of their charges. Both fill as events arrive."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0019_snapshots_and_digests"),
    ]

    operations = [
        migrations.CreateModel(
            name="ChargeSum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("model", models.TextField()),
                ("currency", models.TextField()),
                ("start", models.BigIntegerField()),
                ("first_at", models.BigIntegerField()),
                ("last_at", models.BigIntegerField()),
                ("spanning", models.BooleanField()),
                ("high", models.BigIntegerField(null=True)),
                ("low", models.BigIntegerField(null=True)),
                ("many", models.BigIntegerField()),
                ("few", models.BigIntegerField()),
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
                "db_table": "charge_sum",
                "indexes": [models.Index(fields=["task", "step"], name="charge_sum_by_step")],
            },
        ),
        migrations.CreateModel(
            name="EntryRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("shelf", models.TextField()),
                ("key", models.TextField()),
                ("number", models.IntegerField()),
                ("entry", models.BinaryField()),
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
                "db_table": "task_entry",
                "constraints": [models.UniqueConstraint(fields=("task", "shelf", "key"), name="entry_identity")],
            },
        ),
    ]

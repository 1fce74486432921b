"""Adds the sums of all spend, and queues every task so that a job fills them."""

import json
from itertools import islice

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tasks.clock import now


def queue_all_tasks(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    changes = apps.get_model("tasks", "Change").objects.using(database)
    queued = {pk for listed in changes.values_list("tasks", flat=True) for pk in json.loads(listed)}
    tasks = apps.get_model("tasks", "TaskRow").objects.using(database)
    pks = iter(sorted(set(tasks.values_list("pk", flat=True)) - queued))
    while some := list(islice(pks, 5_000)):
        changes.create(tasks=json.dumps(some), urgent=False, at=now())


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0009_delegate_costs"),
    ]

    operations = [
        migrations.CreateModel(
            name="HourRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("type", models.TextField()),
                ("model", models.TextField()),
                ("currency", models.TextField()),
                ("size", models.FloatField()),
                ("tally", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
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
                "db_table": "spend_hour",
                "indexes": [
                    models.Index(fields=["task"], name="spend_hour_by_task"),
                    models.Index(fields=["start"], name="spend_hour_by_time"),
                ],
            },
        ),
        migrations.CreateModel(
            name="SpendSum",
            fields=[
                ("length", models.BigIntegerField()),
                ("start", models.BigIntegerField()),
                ("type", models.TextField()),
                ("model", models.TextField()),
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("tally", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
            ],
            options={
                "db_table": "spend_sum",
                "indexes": [models.Index(fields=["length", "start"], name="spend_sum_by_time")],
            },
        ),
        migrations.RunPython(queue_all_tasks),
    ]

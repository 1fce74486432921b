import json
from itertools import islice

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tasks.clock import now


def queue_cancels(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Each cancel is counted again, since its row now says whether its total is a lower bound."""
    database = schema_editor.connection.alias
    rows = apps.get_model("tasks", "CancelRow").objects.using(database)
    pks = iter(list(rows.order_by("pk").values_list("pk", flat=True)))
    changes = apps.get_model("tasks", "Change").objects.using(database)
    while some := list(islice(pks, 5_000)):
        changes.create(tasks=json.dumps(some), urgent=True, at=now())


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0004_rename_and_retire"),
    ]

    operations = [
        migrations.CreateModel(
            name="CallRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("call_id", models.TextField()),
                ("state", models.TextField()),
                ("at", models.BigIntegerField()),
                ("model", models.TextField()),
                ("priced_as", models.TextField()),
                ("unpriced", models.BigIntegerField()),
                ("call", models.BinaryField()),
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
                "db_table": "model_call",
                "indexes": [
                    models.Index(fields=["task", "step"], name="call_by_step"),
                    models.Index(fields=["task", "call_id"], name="call_by_id"),
                    models.Index(condition=models.Q(("unpriced__gt", 0)), fields=["model"], name="call_unpriced"),
                ],
            },
        ),
        migrations.RunPython(queue_cancels),
    ]

"""Repeated snapshots are stored as differences, and large artifacts have their SHA-256 stored."""

import json

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models.functions import Length

from tasks.rules.content import LARGE


def queue_large_artifacts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    sizes = apps.get_model("tasks", "PieceRow").objects.using(database).values("task_id")
    pks = list(sizes.annotate(size=models.Sum(Length("data"))).filter(size__gt=LARGE).values_list("task_id", flat=True))
    changes = apps.get_model("tasks", "TextChange").objects.using(database)
    for start in range(0, len(pks), 200):
        changes.create(work="hash", tasks=json.dumps(pks[start : start + 200]), at=0, due=0)


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0018_limits_and_times"),
    ]

    operations = [
        migrations.CreateModel(
            name="SnapshotRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task", models.BigIntegerField()),
                ("number", models.IntegerField()),
                ("delta", models.BinaryField()),
            ],
            options={
                "db_table": "snapshot",
                "constraints": [models.UniqueConstraint(fields=("task", "number"), name="snapshot_identity")],
            },
        ),
        migrations.CreateModel(
            name="DigestRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("artifact", models.IntegerField()),
                ("version", models.TextField()),
                ("sha256", models.TextField()),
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
                "db_table": "digest",
                "constraints": [models.UniqueConstraint(fields=("task", "artifact"), name="digest_identity")],
            },
        ),
        migrations.RunPython(queue_large_artifacts),
    ]

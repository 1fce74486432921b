"""Queues the unfinished tasks to be folded again, to find those that have stalled or were never tasks."""

import json

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def queue_unfinished_tasks(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    changes = apps.get_model("tasks", "TextChange").objects.using(database)
    queued = {pk for tasks in changes.filter(work="refold").values_list("tasks", flat=True) for pk in json.loads(tasks)}
    unfinished = apps.get_model("tasks", "TaskRow").objects.using(database).filter(ended_at=None)
    pks = sorted(set(unfinished.values_list("pk", flat=True)) - queued)
    for start in range(0, len(pks), 200):
        changes.create(work="refold", tasks=json.dumps(pks[start : start + 200]), at=0, due=0)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0011_callers")]
    operations = [
        migrations.AddField("agent", "stall_limit", models.PositiveIntegerField(db_default=1800, default=1800)),
        migrations.AddField("taskrow", "quiet_since", models.BigIntegerField(null=True)),
        migrations.RunPython(queue_unfinished_tasks),
    ]

"""Queues the tasks to be folded again whose artifacts have file names, or may have a hole. A job does the work."""

import json

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def queue_tasks(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    pieces, events, changes = (
        apps.get_model("tasks", name).objects.using(schema_editor.connection.alias)
        for name in ("PieceRow", "EventRow", "TextChange")
    )
    named = pieces.exclude(filename="")
    broken = events.filter(kind__in=("StreamClosed", "Gap"), task__isnull=False)
    pks = sorted({pk for rows in (named, broken) for pk in rows.values_list("task_id", flat=True).distinct()})
    for start in range(0, len(pks), 200):
        changes.create(work="refold", tasks=json.dumps(pks[start : start + 200]), at=0, due=0)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0014_search_without_accents")]
    operations = [migrations.RunPython(queue_tasks)]

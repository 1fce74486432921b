"""Mends an earlier log: it lacks the limits that events were read under, and may hold impossible times."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Q

from tasks.rules.units import LATEST, is_possible, to_time


def record_limits(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Those of today are the best guess."""
    if limits := settings.LIMITS.unusual:
        start = f'{{"limits":[{limits[0]},{limits[1]}]'
        rest = "CASE WHEN terms IS NULL OR terms = '{}' THEN '}' ELSE ',' || SUBSTR(terms, 2) END"
        schema_editor.execute(f"UPDATE event SET terms = '{start}' || {rest}", None)


def mend_times(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    events = apps.get_model("tasks", "EventRow").objects.using(database)
    tasks = set()
    for pk in list(events.filter(Q(at__lte=0) | Q(at__gte=LATEST)).values_list("pk", flat=True)):
        event = events.get(pk=pk)
        events.filter(pk=pk).update(at=_own_time(event.raw) or event.received_at)
        tasks.add(event.task_id)
    pks, changes = sorted(filter(None, tasks)), apps.get_model("tasks", "TextChange").objects.using(database)
    for start in range(0, len(pks), 200):
        changes.create(work="refold", tasks=json.dumps(pks[start : start + 200]), at=0, due=0)


def _own_time(raw: str) -> int | None:
    with suppress(ValueError, LookupError, TypeError):
        moment = datetime.fromisoformat(json.loads(raw)["time"])
        if is_possible(at := to_time(moment.replace(tzinfo=moment.tzinfo or UTC))):
            return at
    return None


class Migration(migrations.Migration):
    dependencies = [("tasks", "0017_set_aside")]
    operations = [migrations.RunPython(record_limits), migrations.RunPython(mend_times)]

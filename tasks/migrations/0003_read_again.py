"""Queues every task to be folded again, since this release finds more in the same events. A job does the work."""

import json
from itertools import islice

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def queue_all_tasks(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    pks = iter(
        list(apps.get_model("tasks", "TaskRow").objects.using(database).order_by("pk").values_list("pk", flat=True))
    )
    changes = apps.get_model("tasks", "TextChange").objects.using(database)
    while some := list(islice(pks, 200)):
        changes.create(work="refold", tasks=json.dumps(some), at=0, due=0)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0002_passages")]
    operations = [migrations.RunPython(queue_all_tasks)]

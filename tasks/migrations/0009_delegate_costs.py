import json
from itertools import islice

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tasks.clock import now


def queue_cancels_with_delegates(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Their rows now hold what their delegates spent."""
    database = schema_editor.connection.alias
    edges = apps.get_model("tasks", "EdgeRow").objects.using(database)
    edges = edges.filter(delegated_at__isnull=False, task__outcome__isnull=False)
    pks = iter(sorted(set(edges.values_list("task_id", flat=True))))
    changes = apps.get_model("tasks", "Change").objects.using(database)
    while some := list(islice(pks, 5_000)):
        changes.create(tasks=json.dumps(some), urgent=True, at=now())


class Migration(migrations.Migration):
    dependencies = [("tasks", "0008_workflows")]
    operations = [
        migrations.AddField(model_name="taskrow", name="under_cancel", field=models.BooleanField(null=True)),
        migrations.RunPython(queue_cancels_with_delegates),
    ]

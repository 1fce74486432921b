"""Indexes the stored text again, so that old tasks are found without their accents too."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tasks.db import search_index


def index_again(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    search_index.reinstall(schema_editor.connection.alias)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0013_shown_secrets_and_removed_destinations")]
    operations = [migrations.RunPython(index_again, migrations.RunPython.noop)]

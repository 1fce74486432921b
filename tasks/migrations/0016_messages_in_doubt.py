from typing import Any

from django.db import migrations, models


def doubt_server_errors(apps: Any, schema_editor: Any) -> None:
    """The first release took a 5xx or an internal error as proof that a message had started nothing."""
    messages = apps.get_model("tasks", "Attempt").objects.exclude(purpose="cancel").exclude(result="accepted")
    messages.filter(detail__regex=r"HTTP 5[0-9][0-9]|error (5[0-9][0-9]|-32603|-32006)").update(in_doubt=True)
    messages.filter(open=True, in_doubt=True).update(doubted_at=models.F("requested_at"))


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0015_files_and_holes"),
    ]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="doubted_at",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(
                    ("in_doubt", True),
                    ("open", False),
                    models.Q(("purpose", "cancel"), _negated=True),
                    models.Q(("result", "accepted"), _negated=True),
                ),
                fields=["answered_at"],
                name="outbox_unconfirmed",
            ),
        ),
        migrations.RunPython(doubt_server_errors, migrations.RunPython.noop),
    ]

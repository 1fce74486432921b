"""`rotate-secret`: replace the secret key, with nothing to enter again."""

from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from tasks import secret_file
from tasks.management.base import TaskwakeCommand
from tasks.rules.access import COMMAND_LINE
from tasks.services import secret_key


class Command(TaskwakeCommand):
    help = "Replace the secret key, and encrypt agents' credentials and alert destinations under the new one."

    def handle(self, *args: Any, **options: Any) -> None:
        if not (settings.SECRET_FILE or settings.SECRET_KEY_FALLBACKS):
            raise CommandError(
                "The key comes from TASKWAKE_SECRET_KEY. Put the new key there and the old one in "
                "TASKWAKE_SECRET_KEY_FALLBACK, restart every server with both, and then run this again."
            )
        rotation = secret_key.rotate(COMMAND_LINE)
        self.stdout.write(f"Secrets encrypted again under the new key: {rotation.resealed:,}.")
        if settings.SECRET_FILE:
            previous = secret_file.previous_path(settings.SECRET_FILE)
            self.stdout.write(f"The new key is in {settings.SECRET_FILE}. Back it up. The old one is in {previous}.")
            self.stdout.write("A running server encrypts with it at once, and signs sessions with it after a restart.")
        if rotation.unreadable:
            raise CommandError(f"No known key opens these, so they are unchanged: {', '.join(rotation.unreadable)}.")
        if not rotation.new_key:
            self.stdout.write("Nothing but sessions and earlier backups needs TASKWAKE_SECRET_KEY_FALLBACK now.")

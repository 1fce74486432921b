"""A copy of the SQLite database, made while the server runs."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from tasks.management.base import TaskwakeCommand
from tasks.rules.access import COMMAND_LINE
from tasks.services import backups


class Command(TaskwakeCommand):
    help = "Copies the SQLite database to a new file. The server may go on running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        backups.back_up(COMMAND_LINE, file)
        self.stdout.write(str(file))
        self.say(f"Keep {settings.DATA_DIR / 'secret'} (or TASKWAKE_SECRET_KEY) too: agents' credentials need it.")

"""From a backup, or from SQLite to PostgreSQL."""

from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from typing import Any

from tasks.management.base import TaskwakeCommand
from tasks.management.meter import Meter
from tasks.rules.access import COMMAND_LINE
from tasks.services import backups


class Command(TaskwakeCommand):
    help = "Fills an empty database, SQLite or PostgreSQL, from a backup or from another installation's SQLite file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with closing(Meter(self.stderr, "Restoring", None, "rows")) as meter:
            events = backups.restore(COMMAND_LINE, file, meter.advance)
        self.stdout.write(f"Restored {events:,} events.")

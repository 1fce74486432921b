"""Retention, run once."""

from argparse import ArgumentParser
from typing import Any

from django.template.defaultfilters import pluralize

from tasks.management.base import TaskwakeCommand
from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure


class Command(TaskwakeCommand):
    help = "Drops the content and raw events of settled tasks that have been quiet for so long. Their figures stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--days", type=int, required=True)
        parser.add_argument("--dry-run", action="store_true", help="Only count them.")

    def handle(self, *args: Any, days: int, dry_run: bool, **options: Any) -> None:
        count = erasure.retain(COMMAND_LINE, days, dry_run)
        self.stdout.write(f"{'Would drop' if dry_run else 'Dropped'} the content of {count:,} task{pluralize(count)}.")

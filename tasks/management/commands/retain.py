"""Retention, run once."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from django.template.defaultfilters import pluralize

from tasks.management.base import TaskwakeCommand
from tasks.rules.access import COMMAND_LINE
from tasks.services import audit, erasure


class Command(TaskwakeCommand):
    help = "Drops the content and raw events of settled tasks that have been quiet for so long. Their figures stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--days", type=int, required=True)
        parser.add_argument("--dry-run", action="store_true", help="Only count them.")

    def handle(self, *args: Any, days: int, dry_run: bool, **options: Any) -> None:
        if not 0 <= days <= erasure.MOST_DAYS:
            raise CommandError(f"--days must be from 0 to {erasure.MOST_DAYS:,}.")
        count = erasure.count_expired(days) if dry_run else sum(erasure.expire(days))
        if not dry_run:
            audit.log(COMMAND_LINE, "retention", "", f"{count} tasks older than {days} days")
        self.stdout.write(f"{'Would drop' if dry_run else 'Dropped'} the content of {count:,} task{pluralize(count)}.")

"""Erasing one task's content."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from tasks.management.base import TaskwakeCommand
from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure


class Command(TaskwakeCommand):
    help = "Erases one task's messages, artifact content and raw events, for good. Its figures stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("agent")
        parser.add_argument("task")
        parser.add_argument("--reason", required=True, help="Kept as the record of the erasure.")

    def handle(self, *args: Any, agent: str, task: str, reason: str, **options: Any) -> None:
        if erasure.erase(COMMAND_LINE, agent, task, reason).still_in_files:
            raise CommandError(erasure.STILL_IN_FILES)
        self.stdout.write("Erased its content.")

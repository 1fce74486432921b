"""Partial-result policies."""

from argparse import ArgumentParser
from typing import Any

from django.template.defaultfilters import pluralize

from tasks.management.base import TaskwakeCommand
from tasks.queries import policies
from tasks.rules.access import COMMAND_LINE
from tasks.rules.policy import POLICIES
from tasks.services.policies import set_policy


class Command(TaskwakeCommand):
    help = "Set or list what becomes of the partial results of canceled tasks."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        setting = actions.add_parser("set", help="For the type's future cancels, and past ones that have no policy.")
        setting.add_argument("type")
        setting.add_argument("policy", choices=POLICIES)
        setting.add_argument("--reason", default="")
        actions.add_parser("list", help="The policies, then the types that have none.")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "list":
            for policy in policies.current(None):
                self.stdout.write(f"{policy.policy} {policy.task_type!r}")  # Quoted, since an agent chose the name.
            for task_type, _, _ in policies.types_without(None, limit=1000):
                self.stdout.write(f"none {task_type!r}")
            return
        _, taken = set_policy(COMMAND_LINE, options["type"], options["policy"], options["reason"])
        self.stdout.write(f"Set the policy. {taken:,} canceled task{pluralize(taken)} had none and took it.")

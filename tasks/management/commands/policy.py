"""Partial-result policies."""

from typing import Any

from django.template.defaultfilters import pluralize

from tasks.management.base import ActionsCommand, AddAction
from tasks.queries import policies
from tasks.rules.access import COMMAND_LINE
from tasks.rules.policy import POLICIES
from tasks.services.policies import set_policy


class Command(ActionsCommand):
    help = "Set or list what becomes of the partial results of canceled tasks."

    def add_actions(self, action: AddAction) -> None:
        setting = action("set", help="For the type's future cancels, and past ones that have no policy.")
        setting.add_argument("type")
        setting.add_argument("policy", choices=POLICIES)
        setting.add_argument("--reason", default="")
        action("list", help="The policies, then the types that have none.")

    def set(self, type: str, policy: str, reason: str, **options: Any) -> None:
        _, taken = set_policy(COMMAND_LINE, type, policy, reason)
        self.stdout.write(f"Set the policy. {taken:,} canceled task{pluralize(taken)} had none and took it.")
        for note in policies.unused([policies.as_typed(type)], None).values():
            self.say(note)

    def list(self, **options: Any) -> None:
        for policy in policies.current(None):
            self.stdout.write(f"{policy.policy} {policy.task_type!r}")  # Quoted, since an agent chose the name.
        for task_type, _, _ in policies.types_without(None, limit=1000):
            self.stdout.write(f"none {task_type!r}")

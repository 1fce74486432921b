"""What all commands share."""

from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand


class TaskwakeCommand(BaseCommand):
    """A command that finds its database created and migrated."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        call_command("migrate", verbosity=0, skip_checks=True)
        return super().execute(*args, **options)

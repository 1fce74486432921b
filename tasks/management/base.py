"""What all commands share."""

from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError, connection

from tasks.db import schema
from tasks.queries import agents
from tasks.rules.refusals import Refused

AddAction = Callable[..., ArgumentParser]


class TaskwakeCommand(BaseCommand):
    """A command that finds its database created and migrated."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            schema.prepare()
            return super().execute(*args, **options)
        except (schema.Unusable, Refused) as error:
            raise CommandError(error) from error
        except OperationalError as error:
            raise CommandError(f"The database failed: {error}") from error

    def say(self, text: str) -> None:
        """A note for the person: on standard error, but not styled as an error."""
        self.stderr.write(text, str)

    def point_out_lookalikes(self, name: str | None = None) -> None:
        """Of this agent, or of any."""
        for one, others in agents.alike(None).items():
            if one == name or (name is None and one < others[0]):
                self.say(
                    f"The agent {one!r} has nearly the same name as {', '.join(map(repr, others))}. "
                    "A task reported under both is split, and can miss its warnings."
                )

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        finally:
            if close_pool := getattr(connection, "close_pool", None):
                close_pool()  # Its threads would hold up the exit.


class ActionsCommand(TaskwakeCommand):
    """A command such as `token add`: each action is run by the method of its name."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_actions(parser.add_subparsers(dest="action", required=True).add_parser)

    def add_actions(self, action: AddAction) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        getattr(self, action)(**options)

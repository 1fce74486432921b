"""The open checks, for a team's own CI."""

import json
from argparse import ArgumentParser
from collections import Counter
from typing import Any

from django.core.management.base import CommandError
from django.template.defaultfilters import pluralize

from tasks.derived import freshness
from tasks.management.base import TaskwakeCommand
from tasks.queries import agents, reviews
from tasks.queries.visibility import task_rows
from tasks.rules.checks import CHECKS


class Command(TaskwakeCommand):
    help = "Prints the failed checks that are still open, and exits with 1 if there are any."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--agent", action="append", help="Only this agent's tasks. May be repeated.")
        parser.add_argument(
            "--ignore", action="append", default=[], choices=CHECKS, metavar="CHECK", help="May be repeated."
        )
        parser.add_argument("--json", action="store_true", dest="as_json", help="One JSON object a line.")

    def handle(self, *args: Any, agent: list[str] | None, ignore: list[str], as_json: bool, **options: Any) -> None:
        scope = frozenset(agents.meant(None, name).name for name in agent) if agent else None
        freshness.for_command()
        found: Counter[str] = Counter()
        for view in reviews.tasks_with_open_checks(scope):
            for check in view.checks:
                if check.open and check.name not in ignore:
                    found[check.name] += 1
                    row = {
                        "agent": view.task.agent,
                        "taskId": view.task.id,
                        "check": check.name,
                        "evidence": check.evidence,
                    }
                    self.stdout.write(
                        json.dumps(row)
                        if as_json
                        else _printable("{agent}/{taskId}: {check}: {evidence}".format(**row))
                    )
        for name in sorted(scope or ()):
            self.point_out_lookalikes(name)
            if not task_rows(frozenset([name])).exists():
                self.say(f"The agent {name!r} has no tasks, so nothing of it was checked.")
        for name in found:
            self.stderr.write(f"{name}: {CHECKS[name].advice}")
        if found:
            raise CommandError(f"{found.total():,} open check{pluralize(found.total())}.")
        self.stderr.write("No open checks.", style_func=str)


def _printable(text: str) -> str:
    """An agent's text must not move the cursor, or start a line that a CI runner would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text).lstrip(":# ")

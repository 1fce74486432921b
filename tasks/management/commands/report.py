from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from tasks.derived import freshness, stalls
from tasks.management.base import TaskwakeCommand
from tasks.management.meter import Meter
from tasks.queries import agents
from tasks.queries.search import Filters, as_json, every, matching
from tasks.queries.tasks import TaskView
from tasks.rules.refusals import Refused


class Command(TaskwakeCommand):
    help = 'Prints {"tasks": [...]}, newest first. The filters are those of the API.'

    def add_arguments(self, parser: ArgumentParser) -> None:
        for name in Filters.base_fields:
            parser.add_argument(f"--{name.replace('_', '-')}")
        parser.add_argument("--no-paths", dest="paths", action="store_false", help="leave out each warning's path")

    def handle(self, *args: Any, **options: Any) -> None:
        if options.get("agent"):
            try:
                options["agent"] = agents.meant(None, options["agent"]).name
            except Refused as unknown:
                self.say(str(unknown))  # The report is still true, and a script may ask before the first event.
        filters = Filters(options)
        stalls.mark_due()  # No server may be running.
        freshness.for_command()
        for text in as_json(self._pages(filters, options["paths"]), None, options["paths"]):
            self.stdout.write(text, ending="")

    def _pages(self, filters: Filters, with_paths: bool) -> Iterator[list[TaskView]]:
        with closing(Meter(self.stderr, "Reporting", matching(filters, None).count(), "tasks")) as meter:
            for page in every(filters, None, freshness.for_answer, with_paths):
                yield page
                meter.advance(len(page))

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing
from dataclasses import fields
from typing import Any

from django.core.management.base import CommandError

from tasks.derived.derive import catch_up
from tasks.derived.passages import matching as text_matching
from tasks.management.base import TaskwakeCommand
from tasks.management.meter import Meter
from tasks.queries.search import Filters, as_json, every, matching
from tasks.queries.tasks import TaskView


class Command(TaskwakeCommand):
    help = 'Prints {"tasks": [...]}, newest first. The filters are those of the API.'

    def add_arguments(self, parser: ArgumentParser) -> None:
        for field in fields(Filters):
            parser.add_argument(f"--{field.name}")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            filters = Filters.read(options)
        except ValueError as error:
            raise CommandError(error) from None
        text_matching.catch_up()
        catch_up()
        for text in as_json(self._pages(filters), None):
            self.stdout.write(text, ending="")

    def _pages(self, filters: Filters) -> Iterator[list[TaskView]]:
        with closing(Meter(self.stderr, "Reporting", matching(filters, None).count(), "tasks")) as meter:
            for page in every(filters, None, catch_up):
                yield page
                meter.advance(len(page))

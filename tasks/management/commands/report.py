from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

import msgspec
from django.core.management.base import CommandError

from tasks.management.base import TaskwakeCommand
from tasks.store.derive import catch_up
from tasks.store.report import documents
from tasks.store.search import Filters, find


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
        catch_up()
        self.stdout.write('{"tasks": [', ending="")
        cursor, separator = None, "\n"
        while True:
            views, cursor = find(filters, None, cursor, limit=200)
            for document in documents(views, None):
                self.stdout.write(separator + msgspec.json.encode(document).decode(), ending="")
                separator = ",\n"
            if cursor is None:
                break
        self.stdout.write("\n]}")

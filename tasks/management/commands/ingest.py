import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from django.core.management.base import CommandError

from tasks.management.base import TaskwakeCommand
from tasks.management.meter import Meter
from tasks.rules.access import COMMAND_LINE
from tasks.rules.refusals import Refused
from tasks.services.imports import BLOCK, Imported, import_file
from tasks.services.validation import checked_name

_MOST_MESSAGES = 1_000  # for one file


class Command(TaskwakeCommand):
    help = "Imports files of events, in the order given. Importing a file again adds only what is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="- is standard input")
        parser.add_argument("--agent", metavar="NAME", help="the agent of events that name none")

    def handle(self, *args: Any, files: list[str], agent: str | None, **options: Any) -> None:
        try:
            agent = None if agent is None else checked_name(agent)
        except Refused as error:
            raise CommandError(f"--agent: {error}") from None
        clean = True
        for path in files:
            name = "standard input" if path == "-" else path.encode(errors="replace").decode()
            try:
                imported = self._import(path, name, agent)
            except BrokenPipeError:
                raise
            except OSError as error:
                self.stderr.write(f"{name}: {error.strerror or error}")
                clean = False
                continue
            self.stdout.write(f"{name}: {imported}")
            clean &= imported.clean
        self.point_out_lookalikes()
        if not clean:
            raise CommandError("Some of the input could not be read. The rest is stored.")

    def _import(self, path: str, name: str, agent: str | None) -> Imported:
        size = None if path == "-" else Path(path).stat().st_size or None
        messages = 0

        def tell(line: int, text: str) -> None:
            nonlocal messages
            messages += 1
            if messages <= _MOST_MESSAGES:
                meter.say(f"{name}:{line}: {text}")

        with (
            nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream,
            closing(Meter(self.stderr, name, size, "bytes")) as meter,
        ):
            imported = import_file(COMMAND_LINE, name, _blocks(stream, meter), agent, tell, trusted=True)
        if messages > _MOST_MESSAGES:
            self.stderr.write(f"{name}: {messages - _MOST_MESSAGES:,} more messages are not shown")
        return imported


def _blocks(stream: BinaryIO, meter: Meter) -> Iterator[bytes]:
    while block := stream.read(BLOCK):
        yield block
        meter.advance(len(block))

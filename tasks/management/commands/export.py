import gzip
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from io import BufferedIOBase
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from django.core.management.base import CommandError

from tasks.management.base import TaskwakeCommand
from tasks.management.meter import Meter
from tasks.rules.access import COMMAND_LINE
from tasks.services import exports


class Command(TaskwakeCommand):
    help = "Writes the event log in a form that ingest reads back to the same report. It holds no credentials."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard output; .gz packs")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        name = "standard output" if file == "-" else file
        lines = exports.export(COMMAND_LINE, name)
        try:
            with (
                nullcontext(sys.stdout.buffer) if file == "-" else _written_whole(Path(file)) as stream,
                closing(Meter(self.stderr, name, exports.count(), "lines")) as meter,
            ):
                for line in lines:
                    stream.write(line)
                    meter.advance(1)
                stream.flush()
        except OSError as error:
            raise CommandError(f"{name}: {error.strerror or error}") from None


@contextmanager
def _written_whole(path: Path) -> Iterator[IO[bytes] | BufferedIOBase]:
    """An export that fails leaves the last good one in place."""
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as device:
            yield device
        return
    with NamedTemporaryFile(dir=path.resolve().parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            with gzip.GzipFile("", "wb", 6, draft) if path.suffix == ".gz" else nullcontext(draft) as stream:
                yield stream
            draft.close()
            Path(draft.name).replace(path.resolve())
        finally:
            Path(draft.name).unlink(missing_ok=True)

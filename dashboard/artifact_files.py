"""An artifact's parts as files: their names, and an archive of them all."""

import io
import mimetypes
import re
import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath

from dashboard import preview
from dashboard.preview import Run
from tasks.queries.pieces import slices

_ENDINGS = {"text": ".txt", "data": ".json", "binary": ".bin", "image": ".webp"}
_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine


def plain(name: str) -> str:
    """A name that is no path, and cannot disguise its ending."""
    cleaned = re.sub(r"[\x00-\x1f\x7f/\\\u202a-\u202e\u2066-\u2069]", "_", name)[-150:]
    return cleaned if cleaned.strip(". ") else "artifact"


def name_of(run: Run, artifact: str, alone: bool) -> str:
    """`artifact` is the name of the whole, and `alone` says that it has no other part."""
    if run.kind == "url" and (run.filename or not alone):  # It holds the address, and not the file that is there.
        return plain(f"{run.filename or f'{artifact}-{run.number}'}.url.txt")
    if run.filename:
        return plain(run.filename)
    if alone and (run.kind != "image" or PurePosixPath(artifact).suffix):
        return plain(artifact)
    ending = _TYPES.guess_extension(run.media_type.partition(";")[0].strip()) or _ENDINGS[run.kind]
    return plain(f"{artifact}{ending}" if alone else f"{artifact}-{run.number}{ending}")


class _Outlet(io.RawIOBase):
    """Holds what an archive has written until it is sent."""

    def __init__(self) -> None:
        self.held: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.held.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        held, self.held = self.held, []
        return b"".join(held)


def archive(parts: preview.Parts, artifact: str, prefix: str) -> Iterator[bytes]:
    """A ZIP file with one entry for each run, made as it is read."""
    outlet, taken = _Outlet(), set()
    with zipfile.ZipFile(outlet, "w") as written:
        for run, chunks in groupby(preview.runs(parts), lambda chunk: chunk[0]):
            name = name_of(run, artifact, alone=False)
            while name.casefold() in taken:
                name = f"{run.number}-{name}"
            taken.add(name.casefold())
            with written.open(prefix + name, "w", force_zip64=True) as entry:
                for _, _, data in chunks:
                    for some in slices(data):
                        entry.write(some)
                        yield outlet.take()
    yield outlet.take()

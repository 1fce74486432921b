"""Many small parts as one. An event can have a million, and a row for each would hold up every other sender.

A bundle's data is that of its parts, one after another, so its size and digest need no unpacking.
"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, Final

from msgspec import Raw, msgpack

from tasks.rules.content import Part

MIXED: Final = "mixed"  # the kind of a bundle whose parts differ in kind or media type


def bundled(parts: Iterable[Part]) -> Iterator[Part]:
    """Neighbours with the same file name go together, since each name marks where a file begins."""
    for filename, group in groupby(parts, attrgetter("filename")):
        first, *others = some = list(group)
        if not others:
            yield first
            continue
        data = b"".join([part.data for part in some])
        layout = zlib.compress(msgpack.encode([(part.kind, part.media_type, len(part.data)) for part in some]), 1)
        if len({(part.kind, part.media_type) for part in some}) == 1:
            yield Part(first.kind, data, first.media_type, filename, layout)
        else:
            yield Part(MIXED, data, "", filename, layout)


def unpack(layout: bytes, data: bytes, filename: str = "") -> list[Part]:
    end = 0
    forms: list[Any] = msgpack.decode(zlib.decompress(layout))
    return [Part(kind, data[end : (end := end + size)], media_type, filename) for kind, media_type, size in forms]


def parts_of(part: Part) -> list[Part]:
    return unpack(part.layout, part.data, part.filename) if part.layout else [part]


def count(part: Part) -> int:
    return len(msgpack.decode(zlib.decompress(part.layout), type=list[Raw])) if part.layout else 1

"""Many small parts as one. An event can have a million, and a row for each would hold up every other sender.

A bundle's data is that of its parts, one after another, so its size and digest need no unpacking.
Its layout is three lists: the distinct kinds and media types, which of those each part has, and each part's size.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Final

from msgspec import msgpack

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
        forms: dict[tuple[str, str], int] = {}
        numbers = [forms.setdefault((part.kind, part.media_type), len(forms)) for part in some]
        # Not compressed: zlib lets go of the GIL so often and so briefly that no waiting thread gets its turn.
        layout = msgpack.encode((list(forms), numbers, [len(part.data) for part in some]))
        if len(forms) == 1:
            yield Part(first.kind, data, first.media_type, filename, layout)
        else:
            yield Part(MIXED, data, "", filename, layout)


def unpack(layout: bytes, data: bytes, filename: str = "") -> list[Part]:
    forms, numbers, sizes = msgpack.decode(layout)
    end = 0
    return [
        Part(forms[number][0], data[end : (end := end + size)], forms[number][1], filename)
        for number, size in zip(numbers, sizes, strict=True)
    ]


def parts_of(part: Part) -> list[Part]:
    return unpack(part.layout, part.data, part.filename) if part.layout else [part]


def count(part: Part) -> int:
    return len(msgpack.decode(part.layout)[-1]) if part.layout else 1

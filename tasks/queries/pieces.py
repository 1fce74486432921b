"""Reads the parts of artifacts without holding them: one may have 16 MiB, and an artifact any number."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import BinaryField, Case, QuerySet, When
from django.db.models.functions import Length, Substr
from django.db.models.lookups import LessThanOrEqual

from tasks.db.sql import postgres, select
from tasks.models.derived import PieceRow
from tasks.rules.refusals import Refused

SMALL = 32 * 1024  # bytes; such a part comes with its row
_SLICE = 512 * 1024
_ROWS = 100  # fetched at a time


class Changed(Refused):
    """A late event or an erasure has rewritten the task's rows."""

    def __init__(self) -> None:
        super().__init__("The artifact changed while it was being read. Try again.")


class Unread:
    """A part's bytes, fetched as they are sliced."""

    def __init__(self, pk: int, size: int, head: bytes) -> None:
        self.pk, self.size, self.head = pk, size, head

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, wanted: slice) -> bytes:
        start, end, _ = wanted.indices(self.size)
        return self.head[start:end] if end <= max(start, len(self.head)) else b"".join(self.slices(start, end))

    def slices(self, start: int, end: int) -> Iterator[bytes]:
        spans = [(at, min(_SLICE, end - at)) for at in range(start, end, _SLICE)]
        if postgres():
            for at, size in spans:
                if not (found := select("SELECT substr(data, %s, %s) FROM piece WHERE id = %s", at + 1, size, self.pk)):
                    raise Changed
                yield bytes(found[0][0])
            return
        connection.ensure_connection()
        try:  # SQLite's substr would load the whole value. The handle closes as it is dropped.
            blob = connection.connection.blobopen("piece", "data", self.pk, readonly=True)
        except sqlite3.OperationalError:
            if PieceRow.objects.filter(pk=self.pk).exists():
                raise
            raise Changed from None
        for at, size in spans:
            yield blob[at : at + size]


class StoredPart(NamedTuple):
    kind: str
    media_type: str
    filename: str
    data: bytes | Unread


def read(pieces: QuerySet[PieceRow], *columns: str, head: int = SMALL) -> Iterator[tuple[Any, ...]]:
    """Those columns, and then the data. Only the first `head` bytes of small parts are fetched at once."""
    start = Substr("data", 1, head, output_field=BinaryField())
    if_small = Case(When(LessThanOrEqual(Length("data"), SMALL), then=start), output_field=BinaryField())
    for *row, pk, size, data in pieces.values_list(*columns, "pk", Length("data"), if_small).iterator(_ROWS):
        data = bytes(data or b"")
        yield (*row, data if len(data) == size else Unread(pk, size, data))


def slices(data: bytes | Unread) -> Iterator[bytes]:
    return data.slices(0, data.size) if isinstance(data, Unread) else iter([data])

"""A task's repeated snapshots, each stored as its differences from an earlier one.

An agent on A2A 0.3 pushes its whole task at each chunk. The log then holds only a stub that names a row here.
"""

import re
from typing import Any

import msgspec
from django.db import DEFAULT_DB_ALIAS, models

from tasks.rules import deltas

STUB = '["snapshot",'  # An array, which no event that was sent can be.
_STUB = re.compile(re.escape(STUB) + r"(\d+),(\d+)]")
_decode = msgspec.msgpack.Decoder(deltas.Delta).decode


class SnapshotRow(models.Model):
    """Its base has its number without the lowest bit, so any of n snapshots is made from at most log2(n) + 1 rows."""

    task = models.BigIntegerField()
    number = models.IntegerField()  # from 0, which has no base
    delta = models.BinaryField()

    class Meta:
        db_table = "snapshot"
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="snapshot_identity")]


def pack(task: int, raw: bytes) -> bytes:
    """Stores a snapshot of a task that is locked, and returns its stub."""
    last = SnapshotRow.objects.filter(task=task).order_by("-number").values_list("number", flat=True).first()
    number = 0 if last is None else last + 1
    base = _read(task, number & (number - 1)) if number else b""
    if base is None:  # It is damaged, which must not cost this event too.
        return raw
    SnapshotRow.objects.create(task=task, number=number, delta=msgspec.msgpack.encode(deltas.between(base, raw)))
    return f"{STUB}{task},{number}]".encode()


def unpack(stored: str) -> str:
    """The event as it was sent. A stub whose rows are gone or damaged stays one, which no reader takes for an event."""
    stub = _STUB.fullmatch(stored) if stored.startswith(STUB) else None
    raw = _read(int(stub[1]), int(stub[2])) if stub else None
    return stored if raw is None else raw.decode(errors="replace")


def _read(task: int, number: int) -> bytes | None:
    chain = {number >> bits << bits for bits in range(number.bit_length() + 1)}
    rows = SnapshotRow.objects.filter(task=task, number__in=chain).order_by("number").values_list("delta", flat=True)
    raw = b""
    try:
        for delta in rows:
            raw = deltas.apply(raw, _decode(delta))
    except msgspec.DecodeError:
        return None
    return raw if len(rows) == len(chain) else None


class RawField(models.TextField):
    """Gives every reader the event in place of its stub. SQL, with its filters and functions, sees the stub."""

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> str | None:
        """A backup that is being restored is another database, whose stubs and rows are copied as they are."""
        return unpack(value) if value and connection.alias == DEFAULT_DB_ALIAS else value

    def deconstruct(self) -> Any:
        """Migrations see plain text: to change the field's class, SQLite would copy the whole log."""
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.TextField", args, kwargs

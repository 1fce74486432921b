"""Keeps a task's large tables, such as thousands of artifacts, as one row to an entry.

An event then reads and writes only the entries that it touches. Small tables stay inside the stored task.
"""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, MutableMapping, ValuesView
from typing import Any

import msgspec

from tasks.db.sql import Columns, select
from tasks.models.derived import EntryRow
from tasks.rules.digests import digest
from tasks.rules.task import Counter, Output, Task

MOST_INSIDE = 128  # entries of one table
ENTRIES = Columns(EntryRow, "task_id shelf key number entry")
_KEYS = Columns(EntryRow, "task_id shelf key")
_ROWS_A_QUERY = 32  # that can be read in the time of one more query

_encode = msgspec.json.Encoder().encode
_decode_task = msgspec.json.Decoder(Task).decode
_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {
    "artifacts": msgspec.json.Decoder(tuple[str, Output]),
    "counters": msgspec.json.Decoder(tuple[str, Counter]),
    "increments": msgspec.json.Decoder(tuple[str, dict[str, int]]),
}


class Shelf(MutableMapping[str, Any]):
    """Stands in for one of a task's dicts, and reads entries as they are asked for."""

    def __init__(self, pk: int, name: str, size: int) -> None:
        self.pk, self.name, self.size = pk, name, size
        self.loaded: dict[str, Any] = {}
        self.stored: dict[str, tuple[int, bytes] | None] = {}  # each key that was asked for: its number and entry
        self.added: dict[str, int] = {}
        self.whole = False

    def __getitem__(self, key: str) -> Any:
        if not self.whole and key not in self.stored:
            if len(self.stored) * _ROWS_A_QUERY > self.size:
                return self._all()[key]
            self.stored[key] = None
            self._read('AND "key" = %s', digest(key))
        return self.loaded[key]

    def __setitem__(self, key: str, value: Any) -> None:
        if key not in self:
            self.added[key] = self.size
            self.size += 1
        self.loaded[key] = value

    def __delitem__(self, key: str) -> None:
        raise TypeError("Entries are numbered as they appear, so none can be removed.")

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def keys(self) -> KeysView[str]:
        return self._all().keys()

    def values(self) -> ValuesView[Any]:
        return self._all().values()

    def items(self) -> ItemsView[str, Any]:
        return self._all().items()

    def save(self) -> None:
        rows = []
        for key, value in self.loaded.items():
            number, old = self.stored.get(key) or (self.added[key], b"")
            if (entry := _encode((key, value))) != old:
                self.stored[key] = (number, entry)
                rows.append((self.pk, self.name, digest(key), number, entry))
        ENTRIES.upsert(rows, keys=3)

    def _all(self) -> dict[str, Any]:
        if not self.whole:
            keys = self._read("ORDER BY number")
            self.loaded = {key: self.loaded[key] for key in (*keys, *self.loaded)}
            self.size, self.whole = len(self.loaded), True
        return self.loaded

    def _read(self, clause: str, *params: str) -> list[str]:
        query = f"SELECT number, entry FROM task_entry WHERE task_id = %s AND shelf = %s {clause}"
        keys, decode = [], _DECODERS[self.name].decode
        for number, entry in select(query, self.pk, self.name, *params):
            key, value = decode(entry)
            self.loaded.setdefault(key, value)
            self.stored[key] = (number, bytes(entry))
            keys.append(key)
        return keys


def decode(folded: bytes) -> Task:
    task = _decode_task(folded)
    for name, (pk, size) in task.shelves.items():
        setattr(task, name, Shelf(pk, name, size))
    return task


def encode_whole(task: Task) -> bytes:
    """With every entry inside, as a checkpoint needs it."""
    tables = {name: dict(getattr(task, name).items()) for name in task.shelves}
    return _encode(msgspec.structs.replace(task, shelves={}, **tables))


def store(pk: int, task: Task, before: Mapping[str, object]) -> bytes:
    """Writes the entries that changed, and returns the rest of the task. `before` is `shelves` as it was stored."""
    if not before and max(len(task.artifacts), len(task.counters), len(task.increments)) <= MOST_INSIDE:
        return _encode(task)
    shelves = {}
    for name in _DECODERS:
        table = getattr(task, name)
        if isinstance(table, Shelf):
            table.save()
        elif len(table) > MOST_INSIDE or name in before:
            _replace(pk, name, table if len(table) > MOST_INSIDE else {})
        if isinstance(table, Shelf) or len(table) > MOST_INSIDE:
            shelves[name] = (pk, len(table))
    return _encode(msgspec.structs.replace(task, shelves=shelves, **{name: {} for name in shelves}))


def _replace(pk: int, name: str, table: Mapping[str, Any]) -> None:
    """For a table that has just grown large, or was folded again."""
    wanted = {digest(item[0]): (number, _encode(item)) for number, item in enumerate(table.items())}
    query = 'SELECT "key", number, entry FROM task_entry WHERE task_id = %s AND shelf = %s'
    stored = {key: (number, bytes(entry)) for key, number, entry in select(query, pk, name)}
    _KEYS.delete([(pk, name, key) for key in stored.keys() - wanted.keys()])
    ENTRIES.upsert([(pk, name, key, *row) for key, row in wanted.items() if stored.get(key) != row], keys=3)

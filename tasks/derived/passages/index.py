"""Which texts have which fingerprints: a tree of sorted arrays, one database row to a node.

A row for each fingerprint would be larger than the text, and each would rewrite a page of the database. Here an entry
takes eight bytes. New entries wait in a node until it is full, and then move together to its sixteen children.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from django.db import transaction

from tasks.db.sql import Columns, among, in_turn, many, select, select_at_once
from tasks.models.passages import IndexNode
from tasks.rules.fingerprints import KEY_BITS, NO_HASHES, Hashes, distinct, ranges

COMMON = 32  # A key that more outputs have is not followed up, or each input would be compared with them all.

_NODES = Columns(IndexNode, "id split entries")
_NUMBER_BITS = 64 - KEY_BITS  # An entry is a key, then the number of a text.
_STEP = 4  # bits that choose a child
_FULL = 2_040  # entries, or 16 KB. Reading a row costs more than its bytes do.
_SLICE = 8_192  # keys to a read, and entries to a transaction
_FILTER_BITS = 18
_ENTRY = np.dtype("<u8")


def entries(keys: Hashes, number: int | Hashes) -> Hashes:
    return keys << _NUMBER_BITS | number


def keys_of(found: Hashes) -> Hashes:
    return found >> _NUMBER_BITS


def numbers_of(found: Hashes) -> Hashes:
    return found & (2**_NUMBER_BITS - 1)


class Tree:
    """A node's id is its parent's, followed by the next bits of its entries."""

    def __init__(self, root: int) -> None:
        self.root = root

    def exists(self) -> bool:
        return IndexNode.objects.filter(id=self.root).exists()

    def add(self, new: Hashes) -> None:
        """Adding an entry again does no harm."""
        for some in _slices(distinct(new)):
            rows, depth = [], 0
            while len(some):
                ids = self._ids(some, depth)
                starts = np.flatnonzero(np.concatenate(([True], ids[1:] != ids[:-1])))
                stored, overflow = {node[0]: node[1:] for node in _read(ids[starts])}, [NO_HASHES]
                for id, (start, end) in zip(ids[starts].tolist(), pairwise([*starts.tolist(), len(some)]), strict=True):
                    split, old = stored.get(id, (False, b""))
                    held = distinct(np.concatenate((_array(old), some[start:end]))) if old else some[start:end]
                    if len(held) > _FULL:
                        overflow.append(held)
                        split, held = True, NO_HASHES
                    rows.append((id, bool(split), held.astype(_ENTRY).tobytes()))
                some, depth = np.concatenate(overflow), depth + 1
            with in_turn(), transaction.atomic():
                _NODES.upsert(rows, keys=1)

    def find(self, keys: Hashes, enough: int | None = None) -> Hashes:
        """The entries of these keys, sorted. The search for a key may stop once it has `enough`."""
        return np.concatenate([NO_HASHES, *(self._find(some, enough) for some in _slices(distinct(keys)))])

    def _find(self, keys: Hashes, enough: int | None) -> Hashes:
        found, depth = NO_HASHES, 0
        probes = entries(keys, 0)  # The least entry that each node to be read could hold for its key.
        while len(probes):
            ids = self._ids(probes, depth)
            nodes = _read(distinct(ids))
            held = _array(b"".join([node[2] for node in nodes]))  # Sorted, since the nodes are.
            found = distinct(np.concatenate((found, entries_with(held, distinct(keys_of(probes))))))
            probes = probes[np.isin(ids, np.array([id for id, split, _ in nodes if split], np.uint64))]
            if enough is not None and len(found):
                probes = probes[counts(found, keys_of(probes)) < enough]
            depth += 1
            if depth * _STEP > KEY_BITS:  # One key fills these nodes, so every child is wanted.
                probes = (probes[:, None] | np.arange(2**_STEP, dtype=np.uint64) << 64 - depth * _STEP).ravel()
        return found

    def _ids(self, found: Hashes, depth: int) -> Hashes:
        return found >> 64 - depth * _STEP | self.root << depth * _STEP


INPUTS, OUTPUTS, SHORT_OUTPUTS = Tree(4), Tree(5), Tree(6)  # Roots of three bits, so that no two ids are the same.


def counts(found: Hashes, keys: Hashes) -> np.ndarray:
    """How many of the sorted entries have each key."""
    starts, ends = _bounds(found, keys)
    return ends - starts


def rare(found: Hashes, keys: Hashes) -> Hashes:
    """The keys that few enough of the sorted entries have to be followed up."""
    return keys[counts(found, keys) <= COMMON]


def entries_with(found: Hashes, keys: Hashes, most: int | None = None) -> Hashes:
    starts, ends = _bounds(found, keys)
    return found[ranges(starts, ends if most is None else np.minimum(ends, starts + most))]


def have(keys: Hashes, wanted: Hashes) -> np.ndarray:
    """Whether each of many keys is wanted."""
    likely = np.zeros(2**_FILTER_BITS, bool)
    likely[wanted >> KEY_BITS - _FILTER_BITS] = True
    found = likely[keys >> KEY_BITS - _FILTER_BITS]
    found[found] = np.isin(keys[found], wanted)
    return found


def tasks_of(numbers: Hashes) -> dict[int, int]:
    """The task of each text that is still known."""
    query = f"SELECT number, task_id FROM indexed_text WHERE number {among()}"
    return dict(select_at_once(2, query, many(distinct(numbers).tolist()))) if len(numbers) else {}


def keep_only(numbers: Hashes) -> None:
    """Drop the entries of all other texts."""
    wanted, last = np.zeros(2 + int(numbers.max(initial=0)), bool), -1
    wanted[numbers] = True
    while nodes := select("SELECT id, split, entries FROM index_node WHERE id > %s ORDER BY id LIMIT 2000", last):
        rows = []
        for id, split, stored in nodes:
            held = _array(stored)
            if len(kept := held[wanted[np.minimum(numbers_of(held), len(wanted) - 1)]]) < len(held):
                rows.append((id, bool(split), kept.tobytes()))
        with in_turn(), transaction.atomic():
            _NODES.upsert(rows, keys=1)
        last = nodes[-1][0]


def _bounds(found: Hashes, keys: Hashes) -> tuple[np.ndarray, np.ndarray]:
    least = entries(keys, 0)
    return np.searchsorted(found, least), np.searchsorted(found, least | 2**_NUMBER_BITS - 1, "right")


def _read(ids: Hashes) -> list[tuple[int, bool, bytes]]:
    return select(f"SELECT id, split, entries FROM index_node WHERE id {among()} ORDER BY id", many(ids.tolist()))


def _array(stored: bytes) -> Hashes:
    return np.frombuffer(stored, _ENTRY)


def _slices(hashes: Hashes) -> Iterator[Hashes]:
    return (hashes[start : start + _SLICE] for start in range(0, len(hashes), _SLICE))

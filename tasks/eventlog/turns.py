"""Cuts work on many tasks' logs into short transactions, since senders wait for each and pushes are not sent again."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from tasks.db.sql import among, in_turn, many, postgres, select

EVENTS_A_TURN = 2_000
_TASK = 5  # what a task costs besides its events, in events
_COUNTED = 200  # tasks to a query
_SHORTEST_REST, _LONGEST_REST = 0.005, 0.11  # seconds


def groups(pks: Collection[int]) -> Iterator[list[int]]:
    """As many tasks at a time as one turn can take. A task is never split, so a longer one has a turn to itself."""
    listed = sorted(pks)
    query = f"SELECT task_id, COUNT(*) FROM event WHERE task_id {among()} GROUP BY task_id"
    for start in range(0, len(listed), _COUNTED):
        some = listed[start : start + _COUNTED]
        events = dict(select(query, many(some)))
        group: list[int] = []
        size = 0
        for pk in some:
            cost = _TASK + events.get(pk, 0)
            if group and size + cost > EVENTS_A_TURN:
                yield group
                group, size = [], 0
            group.append(pk)
            size += cost
        yield group


class Turns:
    """One job's transactions, with room between them for other writers.

    SQLite keeps no queue for its lock. A writer tries again after up to half the time that it has waited, and at least
    every 0.1 s, so the lock must stay free for that long, or that writer would never find it so.
    """

    def __init__(self) -> None:
        self._free_until = 0.0

    @contextmanager
    def take(self) -> Iterator[None]:
        if postgres() or connection.in_atomic_block:  # No pause would let anyone in.
            with transaction.atomic():
                yield
            return
        time.sleep(max(self._free_until - time.monotonic(), 0))
        with in_turn(), transaction.atomic():
            began = time.monotonic()
            yield
        ended = time.monotonic()
        self._free_until = ended + min(_SHORTEST_REST + (ended - began) / 2, _LONGEST_REST)

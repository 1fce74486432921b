"""The events that wait in memory, within a bound, and a count of those that did not fit."""

import itertools
import secrets
import threading
from collections import Counter, deque
from typing import Any

from . import clock
from .events import BATCH_BYTES, BATCH_EVENTS, Event, Line, freeze, write
from .quiet import log

OVERHEAD = 400  # Bytes that an event takes beside its body.
LARGEST_EVENT = 16 * 1024 * 1024 - 1024  # The dashboard's default limit, less the batch around it.
MOST_GAPS = 10_000
# Content fills only this much, which leaves room for what matters more: ends, cancels, spend and effects.
CONTENT_SHARE = 0.75


class Backlog:
    def __init__(self, max_bytes: int) -> None:
        self.added = self.taken = self.dropped = 0
        self._max_bytes = max_bytes
        self._bytes = 0
        self._events: deque[Event] = deque()
        self._gaps: Counter[tuple[str, str | None, str]] = Counter()
        self._prefix = secrets.token_hex(8)
        self._numbers = itertools.count()
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._events) + len(self._gaps)

    @property
    def has_gaps(self) -> bool:
        return bool(self._gaps)

    def add(
        self,
        source: str,
        agent: str | None,
        task_id: str,
        kind: str,
        body: Any,
        id: str | None,
        time: int | None,
        beside: dict[str, str] | None = None,
    ) -> None:
        frozen, protobuf = freeze(body)
        size = len(frozen) + OVERHEAD
        room = self._max_bytes * (CONTENT_SHARE if kind == "artifactUpdate" else 1)
        with self._lock:
            if self._bytes + size > room:
                self.drop(source, agent, task_id, "the reporter's memory is full")
                return
            self._bytes += size
            self.added += 1
            self._events.append(
                Event(source, agent, task_id, id or self._new_id(), time or clock.now(), kind, frozen, protobuf, beside)
            )

    def drop(self, source: str, agent: str | None, task_id: str, cause: str) -> None:
        with self._lock:
            self.dropped += 1
            if self.dropped.bit_count() == 1:  # The 1st, 2nd, 4th, 8th...: an outage must not flood the log.
                log.warning("Taskwake dropped an event of task %r (%d so far): %s", task_id, self.dropped, cause)
            task = (source, agent, task_id)
            if task in self._gaps or len(self._gaps) < MOST_GAPS:
                self._gaps[task] += 1

    def take(self) -> list[Line]:
        """Remove about one batch of the oldest events, and write them as JSON outside the lock."""
        lines = []
        for event in self._take_events():
            try:
                line = write(event)
                if len(line.json) > LARGEST_EVENT:
                    raise ValueError("it is larger than 16 MiB")
                lines.append(line)
            except Exception as error:
                self.drop(event.source, event.agent, event.task_id, str(error))
        return lines

    def _take_events(self) -> list[Event]:
        events: list[Event] = []
        size = 0
        with self._lock:
            while self._events and size < BATCH_BYTES and len(events) < BATCH_EVENTS:
                events.append(self._events.popleft())
                size += len(events[-1].body) + OVERHEAD
            self._bytes -= size
            self.taken += len(events)
            # Gaps are timed now, so they follow all that waited.
            while self._gaps and not self._events and len(events) < BATCH_EVENTS:
                (source, agent, task_id), count = self._gaps.popitem()
                body = freeze({"taskId": task_id, "events": count})
                events.append(Event(source, agent, task_id, self._new_id(), clock.now(), "gap", *body))
        return events

    def _new_id(self) -> str:
        return f"{self._prefix}-{next(self._numbers)}"

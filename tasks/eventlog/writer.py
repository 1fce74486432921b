"""The writer thread. Batches that arrive during one commit are stored together in the next."""

import threading
import time
from concurrent.futures import Future
from queue import Empty, SimpleQueue

from django.db import OperationalError, connection

from tasks.db.faults import is_outage
from tasks.db.sql import execute, in_turn, postgres
from tasks.db.threads import release_connection
from tasks.eventlog.record import Batch, Receipt, record_all

_EVENTS_PER_COMMIT = 2_000  # events
_WAIT_FOR_NEXT, _WAIT_IN_ALL = 0.003, 0.025  # seconds that a busy writer waits: for the next batch, and in all
_FAILURE_KEPT = 60  # seconds; longer than a sender waits between tries
_CONNECTION_LOST = ("08", "57P")  # PostgreSQL's codes for a lost connection and a shutdown

Job = tuple[Batch, Future[Receipt]]


class Writer:
    """The queue has no limit, so callers must limit how much they submit."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._failed_at: float | None = None

    @property
    def failing(self) -> bool:
        """The database has just refused events, and has taken none since. Readers notice an outage by themselves."""
        failed_at = self._failed_at
        return failed_at is not None and time.monotonic() - failed_at < _FAILURE_KEPT

    def submit(self, batch: Batch) -> Future[Receipt]:
        """The future is done once the batch is committed."""
        future: Future[Receipt] = Future()
        future.set_running_or_notify_cancel()  # A caller that gives up cannot take the batch back.
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
                self._thread.start()
            self._queue.put((batch, future))
        return future

    def close(self) -> None:
        """Commit what is waiting, and stop."""
        with self._lock:
            if self._thread is not None:
                self._queue.put(None)
                self._thread.join()
                self._thread = None

    def _run(self) -> None:
        running, expected = True, 0
        while running:
            group, running = self._gather(expected)
            if group:
                _commit(group)
                self._failed_at = time.monotonic() if _is_write_failure(group[-1][1].exception()) else None
                expected = len(group) + self._queue.qsize()
            del group  # An idle writer must not keep its last batches.
        connection.close()

    def _gather(self, expected: int) -> tuple[list[Job], bool]:
        """A commit costs by the task more than by the event, so this waits a moment for more.

        Senders follow each answer with another batch, so it stops waiting once as many have come as were in flight.
        """
        group: list[Job] = []
        size, deadline = 0, 0.0
        while size < _EVENTS_PER_COMMIT:
            try:
                patient = len(group) < expected and time.monotonic() < deadline
                job = self._queue.get(timeout=_WAIT_FOR_NEXT * patient if group else None)
            except Empty:
                break
            if job is None:
                return group, False
            if not group:
                deadline = time.monotonic() + _WAIT_IN_ALL
            group.append(job)
            size += len(job[0].events)
        return group, True


def _is_write_failure(error: BaseException | None) -> bool:
    """Whether the database was reachable but failed to write, as on a full disk."""
    if not isinstance(error, OperationalError) or not is_outage(error):
        return False
    code = getattr(error.__cause__, "sqlstate", None)
    return not postgres() or (code is not None and not code.startswith(_CONNECTION_LOST))


def _commit(group: list[Job]) -> None:
    try:
        if not postgres() and connection.connection is None:  # Once for each connection, which this call opens.
            # Keeps each statement's undo journal off the disk. Other threads need temporary files for large sorts.
            execute("PRAGMA temp_store = MEMORY")
        with in_turn():
            receipts = record_all([batch for batch, _ in group])
    except Exception as error:
        release_connection()
        if len(group) == 1 or is_outage(error):
            for _, future in group:
                future.set_exception(error)
            return
        # The database works, so one batch is at fault. Retry each alone, so that only that one fails.
        for job in group:
            _commit([job])
    else:
        release_connection()
        for (_, future), receipt in zip(group, receipts, strict=True):
            future.set_result(receipt)


writer = Writer()

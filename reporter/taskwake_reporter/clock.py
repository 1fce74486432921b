"""One clock for the whole process, because the dashboard orders a task's events by their times."""

import os
import threading
import time
from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)  # noqa: UP017 (agents may run Python 3.10)


class Clock:
    """Follows the wall clock forwards but never backwards, and never gives one reading twice."""

    def __init__(self) -> None:
        self._offset = time.time_ns() - time.monotonic_ns()
        self._last = 0
        self.unlock()

    def unlock(self) -> None:
        self._lock = threading.RLock()

    def now(self) -> int:
        """Microseconds since 1970."""
        with self._lock:
            wall, steady = time.time_ns(), time.monotonic_ns()
            self._offset = max(self._offset, wall - steady)
            self._last = max(self._last + 1, (steady + self._offset) // 1000)
            return self._last


def rfc3339(microseconds: int) -> str:
    return (_EPOCH + timedelta(microseconds=microseconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


_clock = Clock()
now = _clock.now
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_clock.unlock)

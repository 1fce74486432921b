"""What open reporters do when the process forks or ends."""

import atexit
import os
import signal
import threading
import time
from typing import Protocol

EXIT_TIMEOUT = 5.0


class Member(Protocol):
    def close(self, timeout: float) -> None: ...
    def _forked(self) -> None: ...


_open: set[Member] = set()


def join(reporter: Member) -> None:
    _open.add(reporter)
    catch_sigterm()


def members() -> list[Member]:
    return list(_open)


def catch_sigterm() -> None:
    """Unhandled, SIGTERM skips atexit; uvicorn too ends by raising it again. A program's own handler is left alone."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminate)


def leave(reporter: Member) -> None:
    _open.discard(reporter)


@atexit.register
def _close_all() -> None:
    deadline = time.monotonic() + EXIT_TIMEOUT
    for reporter in list(_open):
        reporter.close(max(0.1, deadline - time.monotonic()))


def _terminate(number: int, frame: object) -> None:
    if signal.getsignal(number) is not _terminate:
        return  # Called by a later handler that chains to its predecessor: exiting is left to that handler.
    signal.signal(number, signal.SIG_DFL)
    _close_all()
    signal.raise_signal(number)


def _forked() -> None:
    for reporter in _open:
        reporter._forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked)

"""Lets a page that is redrawn many times a second skip the reads that a stream of chunks and charges does not concern.

Nothing is kept for long: a feed that has skipped a read makes it within `KEPT_FOR`, whether or not a hint comes.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

KEPT_FOR = 1.0  # seconds

_current: ContextVar["Kept | None"] = ContextVar("kept", default=None)


class Kept:
    """What one feed has read lately."""

    def __init__(self) -> None:
        self.until = time.monotonic() + KEPT_FOR
        self.skipped = False  # in the last rendering
        self.reads: dict[str, tuple[object, object, Any]] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.skipped, token = False, _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


def while_streaming(name: str, read: Callable[[], T], *, progress: object, rest: object) -> T:
    """`read()`, or its last result if `progress` has changed since the last rendering and the `rest` has not.

    With no progress the hint was about something else, which may well be what `read` reads.
    """
    kept = _current.get()
    if kept is None:
        return read()
    last = kept.reads.get(name)
    if last and last[0] != progress and last[1] == rest:
        kept.skipped, value = True, last[2]
    else:
        value = read()
    kept.reads[name] = (progress, rest, value)
    return value

"""Wakes a job of this process at once. Jobs also poll, which is how they find other processes' work."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import transaction


class Wakeup:
    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []

    def wake_on_commit(self) -> None:
        transaction.on_commit(self._wake)

    def _wake(self) -> None:
        for listener in list(self._listeners):
            with suppress(RuntimeError):  # Its loop has closed.
                listener()

    @contextmanager
    def listen(self) -> Iterator[asyncio.Event]:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        self._listeners.append(listener := lambda: loop.call_soon_threadsafe(woken.set))
        try:
            yield woken
        finally:
            self._listeners.remove(listener)


async def wait(woken: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await woken.wait()
    woken.clear()

"""Ends tasks that are in the middle of a call."""

import asyncio
from collections.abc import Iterable

_AGAIN_SECONDS = 0.5


async def stop(tasks: Iterable[asyncio.Task[None]]) -> None:
    """A library may swallow a cancellation that meets a timeout of its own, so it is repeated until it takes."""
    running = set(tasks)
    while running:
        for task in running:
            task.cancel()
        _, running = await asyncio.wait(running, timeout=_AGAIN_SECONDS)

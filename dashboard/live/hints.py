"""Carries "these tasks changed" from the thread that committed to the feeds."""

import asyncio
from contextlib import suppress

from dashboard.live.feed import hub
from tasks.db import hints


async def run() -> None:
    """The job of a process that serves pages. Other processes' hints come the same way, over the channel layer."""
    loop, feeds = asyncio.get_running_loop(), hub()

    def committed(pks: set[int]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(feeds.hint, pks or None)

    stop_listening = hints.listen(committed)
    try:
        await asyncio.Future()
    finally:
        stop_listening()

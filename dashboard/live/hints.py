"""Carries "these tasks changed" from the thread that committed to the feeds of every web process."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from channels.layers import get_channel_layer

from dashboard.live.feed import hub
from tasks.store import hints

logger = logging.getLogger(__name__)

GROUP = "hints"
GATHER_FOR = 0.02  # seconds
MOST_NAMED = 2000  # past this, a hint just says "anything"
REJOIN_EVERY = 60  # seconds; layers expire their groups silently

_relays: set[Callable[[set[int]], None]] = set()


def _committed(pks: set[int]) -> None:
    for wake in tuple(_relays):
        wake(pks)


hints.listen(_committed)


async def run() -> None:
    """The job of a process that serves pages."""
    async with asyncio.TaskGroup() as group:
        group.create_task(relay())
        group.create_task(_receive())


async def relay() -> None:
    """Send this process's hints over the channel layer, coalesced."""
    loop, layer = asyncio.get_running_loop(), get_channel_layer()
    changed: set[int] = set()
    due = asyncio.Event()

    def note(pks: set[int]) -> None:
        if len(changed) <= MOST_NAMED:
            changed.update(pks)
        due.set()

    def wake(pks: set[int]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(note, pks)

    _relays.add(wake)
    try:
        while await due.wait():
            due.clear()
            named = list(changed) if 0 < len(changed) <= MOST_NAMED else None
            changed.clear()
            try:
                await layer.group_send(GROUP, {"type": "hint", "tasks": named})
            except Exception as error:
                logger.debug("A hint reached this process only: %s", error)
                hub().hint(None)
            await asyncio.sleep(GATHER_FOR)
    finally:
        _relays.discard(wake)


async def _receive() -> None:
    layer = get_channel_layer()
    channel = await layer.new_channel()

    async def stay_joined() -> None:
        while True:
            await layer.group_add(GROUP, channel)
            await asyncio.sleep(REJOIN_EVERY)

    async with asyncio.TaskGroup() as group:
        group.create_task(stay_joined())
        while True:
            named = (await layer.receive(channel))["tasks"]
            hub().hint(None if named is None else set(named))

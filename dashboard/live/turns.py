"""Shares threads among the feeds, so that a slow view delays no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from tasks.db.threads import in_pool

T = TypeVar("T")
Lane = Literal["new", "quick", "heavy", "slow"]

# How many are drawn at once. More would only take the interpreter from ingest, and connections from the database.
WIDTHS: dict[Lane, int] = {"new": 3, "quick": 1, "heavy": 2, "slow": 1}
# Seconds, after which a view goes on beside the next one of its lane. A busy server must not reach this.
_TURNS: dict[Lane, float] = {"quick": 0.25, "heavy": 0.25}

_pool = ThreadPoolExecutor(sum(WIDTHS.values()), thread_name_prefix="live")  # Pages take no thread from the jobs.


class Turns:
    def __init__(self) -> None:
        self._lanes = {lane: asyncio.Semaphore(width) for lane, width in WIDTHS.items()}

    async def take(self, lane: Lane, work: Callable[[], T]) -> T:
        await self._lanes[lane].acquire()
        running = in_pool(_pool, work)
        # A thread cannot be stopped, so the work keeps its place even if its page is closed.
        turn = asyncio.create_task(asyncio.wait([running], timeout=_TURNS.get(lane)))
        turn.add_done_callback(lambda _: self._lanes[lane].release())
        return await asyncio.shield(running)

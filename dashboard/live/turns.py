"""Shares threads among the feeds, so that a slow view delays no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from tasks.db.threads import in_pool

T = TypeVar("T")
Lane = Literal["new", "quick", "slow"]

# How many are drawn at once. More would only take the interpreter from ingest, and connections from the database.
WIDTHS: dict[Lane, int] = {"new": 3, "quick": 2, "slow": 1}
QUICK_TURN = 0.25  # seconds, after which a view that used to be quick goes on beside the others

_pool = ThreadPoolExecutor(sum(WIDTHS.values()), thread_name_prefix="live")  # Pages take no thread from the jobs.


class Turns:
    def __init__(self) -> None:
        self._lanes = {lane: asyncio.Semaphore(width) for lane, width in WIDTHS.items()}

    async def take(self, lane: Lane, work: Callable[[], T]) -> T:
        await self._lanes[lane].acquire()
        running = in_pool(_pool, work)
        # A thread cannot be stopped, so the work keeps its place even if its page is closed.
        turn = asyncio.create_task(asyncio.wait([running], timeout=QUICK_TURN if lane == "quick" else None))
        turn.add_done_callback(lambda _: self._lanes[lane].release())
        return await asyncio.shield(running)

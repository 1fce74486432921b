"""Finds an agent's tasks with ListTasks.

The list is newest status first, so what has changed since the last round comes before what has not. No timestamp
is compared: SDKs differ on `statusTimestampAfter`, and an agent's clock may be wrong or its statuses undated.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from tasks.agents.failures import CallFailed, Unsupported
from tasks.agents.follower import Follower, FollowerGroup, backoff
from tasks.agents.responses import Listed, Page
from tasks.db import wakeup
from tasks.db.threads import in_thread
from tasks.queries import tracking

ROUND_SECONDS = 1.0
_FIRST_PAGE, _PAGE = 20, 100
_RECENT_PAGES, _ALL_PAGES = 50, 10_000
_SWEEP_SECONDS = 60
_LONGEST_PAUSE = 10
_FETCHED_AT_ONCE = 16


class Discovery:
    def __init__(self, group: FollowerGroup, found: Callable[[Listed, bool], Follower | None]) -> None:
        """`found` is called with each task that is new or has changed, and whether to fetch it at once."""
        self.problem = ""
        self._group, self._found = group, found
        self._seen: dict[str, object] | None = None  # the top of the list in the last round
        self._total = 0
        self._missed = asyncio.Event()

    async def keep_up(self) -> None:
        failures = 0
        while True:
            try:
                await self._round()
                self.problem, failures, pause = "", 0, ROUND_SECONDS
            except Unsupported as failure:
                self.problem = f"{failure} New tasks are not found by themselves: follow them by id, or use push."
                pause = _LONGEST_PAUSE
            except CallFailed as failure:
                self.problem, failures = f"{failure} {failure.remedy}", failures + 1
                pause = backoff(failures - 5, _LONGEST_PAUSE) if failures > 5 else ROUND_SECONDS
            await asyncio.sleep(pause)

    async def sweep(self) -> None:
        """Read the whole list: at the start, when it has grown by more than was seen, and now and then."""
        await self._missed.wait()
        while True:
            self._missed.clear()
            listing = 0.0
            try:
                async for page, seconds in self._pages(_PAGE, _ALL_PAGES):
                    listing += seconds
                    await self._fetch(page.tasks)
            except CallFailed:
                pass  # The rounds report it, and ask for a sweep once the agent is back.
            await asyncio.sleep(10 * listing)
            await wakeup.wait(self._missed, max(_SWEEP_SECONDS, 100 * listing))

    async def _round(self) -> None:
        before, new, total = self._seen, 0, 0
        seen: dict[str, object] = {}
        async for page, _ in self._pages(_FIRST_PAGE, _RECENT_PAGES):
            total = total or page.total
            seen |= {listed.id: listed.status for listed in page.tasks}
            changed = [t for t in page.tasks if before is None or before.get(t.id, self) != t.status]
            new += sum(t.id not in (before or ()) for t in changed)
            for listed in await self._not_ended(changed):
                self._found(listed, True)
            if before is None or len(changed) < len(page.tasks) or len(seen) >= _RECENT_PAGES * _PAGE:
                break
        if before is None or self.problem or total - self._total > new:
            self._missed.set()
        self._seen, self._total = seen, total

    async def _fetch(self, tasks: list[Listed]) -> None:
        """A few at a time, so that a long history does not keep new tasks waiting."""
        unknown = [listed for listed in await self._not_ended(tasks) if listed.id not in self._group.followers]
        for start in range(0, len(unknown), _FETCHED_AT_ONCE):
            followers = [self._found(listed, False) for listed in unknown[start:][:_FETCHED_AT_ONCE]]
            for follower in filter(None, followers):
                await follower.polled.wait()

    async def _not_ended(self, tasks: list[Listed]) -> list[Listed]:
        agent = self._group.client.agent.pk
        ids = await in_thread(tracking.not_ended, agent, [listed.id for listed in tasks]) if tasks else set()
        return [listed for listed in tasks if listed.id in ids]

    async def _pages(self, first_size: int, most: int) -> AsyncIterator[tuple[Page, float]]:
        token = ""
        for _ in range(most):
            began = time.monotonic()
            page = await self._group.client.list_tasks(_PAGE if token else first_size, token)
            yield page, time.monotonic() - began
            if not page.tasks or page.next in ("", token):
                return
            token = page.next

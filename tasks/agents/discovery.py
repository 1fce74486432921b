"""Finds an agent's tasks with ListTasks.

The list is newest status first, so what has changed since the last round comes before what has not. No timestamp
is compared: SDKs differ on `statusTimestampAfter`, and an agent's clock may be wrong or its statuses undated.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from tasks.agents.failures import CallFailed, Unreachable, Unsupported
from tasks.agents.follower import Follower, FollowerGroup, backoff
from tasks.agents.responses import Listed, Page
from tasks.clock import now
from tasks.db import wakeup
from tasks.db.threads import in_thread
from tasks.queries import tracking
from tasks.rules.units import Time

ROUND_SECONDS = 1.0
IDLE_SECONDS, REPORTED_SECONDS = 15, 60  # the longest pauses between rounds
CANNOT_LIST = "New tasks are not found by themselves: follow them by id, or use the reporter or push."
_FIRST_PAGE, _PAGE = 20, 100
_RECENT_PAGES, _ALL_PAGES = 50, 10_000
_SWEEP_SECONDS, _ROUNDS_TO_A_SWEEP = 60, 20
_LONGEST_PAUSE = 10
_AFTER_AN_EMPTY_PAGE = 0.04  # seconds, since such pages may never end
_FETCHED_AT_ONCE = 16


class News:
    """Tells the entries that the last round's answer lacked from those that it only did not reach."""

    def __init__(self, before: dict[str, object], saw_all: bool) -> None:
        self._before, self._saw_all = before, saw_all
        self._to_come = set(before)  # What stands above one of these is newer than the last round.

    def among(self, page: list[Listed]) -> set[str]:
        """Call it with each page in turn."""
        found = set()
        for listed in page:
            if self._before.get(listed.id, self) == listed.status:
                self._to_come.clear()
            elif self._saw_all or self._to_come or listed.id in self._before:
                found.add(listed.id)
                self._to_come.discard(listed.id)
        return found


class Discovery:
    def __init__(self, group: FollowerGroup, found: Callable[[Listed, bool], Follower | None]) -> None:
        """`found` is called with each task that is new or has changed, and whether to fetch it at once."""
        self.problem = ""
        self._group, self._found = group, found
        self._seen: dict[str, object] | None = None  # the top of the list in the last round
        self._total = 0
        self._asked: Time | None = None  # when the last round began
        self._saw_all = False  # it read the list to its end
        self._missed = asyncio.Event()
        self._news_at = time.monotonic()  # when the list last showed a change that no reporter had told of
        self._reported = False  # the reporter had told of its latest changes

    async def keep_up(self) -> None:
        failures = 0
        while True:
            try:
                await self._round()
                self.problem, failures, pause = "", 0, self._interval()
            except Unsupported as failure:
                self.problem, failures = f"{failure} {CANNOT_LIST}", failures + 1
                pause = max(_LONGEST_PAUSE, backoff(failures, REPORTED_SECONDS))
            except CallFailed as failure:
                self.problem, failures = f"{failure} {failure.remedy}", failures + 1
                pause = backoff(failures - 5, _LONGEST_PAUSE) if failures > 5 else ROUND_SECONDS
                if failures > 5 and not isinstance(failure, Unreachable):  # These calls do arrive.
                    pause = max(pause, self._interval())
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
            await wakeup.wait(self._missed, max(_SWEEP_SECONDS, 100 * listing, _ROUNDS_TO_A_SWEEP * self._interval()))

    def _interval(self) -> float:
        return round_interval(time.monotonic() - self._news_at, self._reported)

    async def _round(self) -> None:
        before, new, total = self._seen, 0, 0
        asked, saw_all, news = now(), False, News(before or {}, self._saw_all)
        seen: dict[str, object] = {}
        reported: list[bool] = []  # for each page with changes
        async for page, _ in self._pages(_FIRST_PAGE, _RECENT_PAGES):
            total = total or page.total
            seen |= {listed.id: listed.status for listed in page.tasks}
            changed = [t for t in page.tasks if before is None or before.get(t.id, self) != t.status]
            new += sum(t.id not in (before or ()) for t in changed)
            if changed and all(reported):
                ids = {listed.id for listed in changed}
                reported.append(await in_thread(tracking.all_reported, self._group.client.agent.pk, ids))
            since_last_round, saw_all = news.among(page.tasks), not page.next
            for listed in await self._not_ended(changed):
                if (follower := self._found(listed, True)) and listed.id in since_last_round:
                    follower.lacked = self._asked
            if (before is None and seen) or len(changed) < len(page.tasks) or len(seen) >= _RECENT_PAGES * _PAGE:
                break
        if before is None or self.problem or total - self._total > new:
            self._missed.set()
        if reported:
            self._reported = all(reported)
        if self.problem or not all(reported):
            self._news_at = time.monotonic()
        self._seen, self._total, self._asked, self._saw_all = seen, total, asked, saw_all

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
        token, asked = "", {hash("")}
        for _ in range(most):
            began = time.monotonic()
            page = await self._group.client.list_tasks(_PAGE if token else first_size, token)
            yield page, time.monotonic() - began
            if hash(token := page.next) in asked:  # The end, or a circle. A page that a filter emptied is neither.
                return
            asked.add(hash(token))
            if not page.tasks:
                await asyncio.sleep(_AFTER_AN_EMPTY_PAGE)


def round_interval(quiet_for: float, reported: bool) -> float:
    """In seconds. `quiet_for`: since the list last had news. `reported`: a reporter brings the agent's tasks."""
    return min(max(quiet_for / 10, ROUND_SECONDS), REPORTED_SECONDS if reported else IDLE_SECONDS)

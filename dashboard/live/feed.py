"""One feed for each distinct view and permission scope, however many are looking."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Set
from contextlib import suppress
from typing import Literal, NamedTuple, Protocol

from django.core.exceptions import BadRequest, PermissionDenied
from django.db import Error as DatabaseError
from django.http import Http404

from dashboard.live.panels import Kept
from dashboard.live.turns import Lane, Turns
from dashboard.live.view import LiveView, Rendering
from tasks.db.sql import postgres
from tasks.eventlog.writer import writer
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused

logger = logging.getLogger(__name__)

CHECK_EVERY = 2.0  # seconds; hints may be lost, and this is the guarantee
LEAST_REST = 0.05  # between renderings, so that a flood of hints costs twenty a second at most
HEAVY, SLOW = 0.15, 1.0  # seconds; a view that took longer twice running is drawn apart from the quicker ones
_REST_FACTOR = 2  # times what the last rendering cost

State = Literal["live", "refusing", "stale", "gone"]


class Read(NamedTuple):
    state: State
    rendering: Rendering | None
    began: float
    took: float  # seconds
    worked: float  # seconds of processor time


class Viewer(Protocol):
    ready: bool  # it has acknowledged all that it was sent

    async def show(self) -> None: ...


class Feed:
    def __init__(self, hub: "Hub", view: LiveView, query: str, principal: Principal) -> None:
        self.hub, self.view, self.query, self.principal = hub, view, query, principal
        self.viewers: set[Viewer] = set()
        self.rendering = Rendering({}, None)
        self.rendered_from = 0.0  # when the reading behind `rendering` began
        self.state: State = "live"
        self.took: deque[float] = deque(maxlen=2)
        self.kept = Kept()
        self.due = asyncio.Event()
        self.task = asyncio.create_task(self._run())

    @property
    def lane(self) -> Lane:
        if not self.took:
            return "new"
        return "slow" if min(self.took) > SLOW else "heavy" if min(self.took) > HEAVY else "quick"

    def hint(self, pks: Set[int] | None) -> None:
        watch = self.rendering.watch
        if pks is None or watch is None or not watch.isdisjoint(pks):
            self.due.set()

    async def _run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.kept.until - time.monotonic() if self.kept.skipped else CHECK_EVERY):
                    await self.due.wait()
            rest = LEAST_REST
            if any(viewer.ready for viewer in self.viewers):
                rest = await self._render()
            await asyncio.sleep(rest)

    async def _render(self) -> float:
        """Returns how long to rest."""
        self.due.clear()
        read = await self.hub.turns.take(self.lane, self._read)
        self.state, self.rendered_from = read.state, read.began
        self.rendering = read.rendering or self.rendering
        self.took.append(read.took)
        for viewer in list(self.viewers):
            with suppress(Exception):  # One socket that has just closed must not stop the others.
                await viewer.show()
        # A rendering that only waited for the interpreter has given way already. A slow view loads PostgreSQL too,
        # whereas SQLite's work is part of this thread's.
        rest = _REST_FACTOR * (read.took if self.lane == "slow" and postgres() else read.worked)
        return min(max(LEAST_REST, rest), CHECK_EVERY)

    def _read(self) -> Read:
        """On another thread."""
        began, worked, rendering = time.monotonic(), time.thread_time(), None
        if began >= self.kept.until:
            self.kept = Kept()
        state: State
        try:
            rendering = self.view.render(self.query, self.principal, self.kept)
            state = "refusing" if writer.failing else "live"
        except (Http404, BadRequest, PermissionDenied, Refused):
            state = "gone"
        except Exception as error:
            if self.state != "stale":
                quiet = isinstance(error, DatabaseError)
                logger.error("The live view %s cannot be read: %s", self.view.name, error, exc_info=not quiet)
            state = "stale"
        return Read(state, rendering, began, time.monotonic() - began, time.thread_time() - worked)


class Hub:
    """The feeds of one event loop."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.feeds: dict[tuple, Feed] = {}
        self.turns = Turns()

    def join(self, viewer: Viewer, view: LiveView, query: str, principal: Principal) -> Feed:
        key = (view, query, principal.role, principal.agents)
        feed = self.feeds.get(key) or self.feeds.setdefault(key, Feed(self, view, query, principal))
        feed.viewers.add(viewer)
        feed.kept.until = 0  # Its page is newer than what is kept.
        feed.due.set()
        return feed

    def leave(self, viewer: Viewer, feed: Feed) -> None:
        feed.viewers.discard(viewer)
        if not feed.viewers:
            feed.task.cancel()
            del self.feeds[feed.view, feed.query, feed.principal.role, feed.principal.agents]

    def hint(self, pks: Set[int] | None) -> None:
        for feed in self.feeds.values():
            feed.hint(pks)


_hub: Hub | None = None


def hub() -> Hub:
    global _hub
    if _hub is None or _hub.loop is not asyncio.get_running_loop():
        _hub = Hub()
    return _hub

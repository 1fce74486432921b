"""One feed for each distinct view and permission scope, however many are looking."""

import asyncio
import logging
import time
from collections.abc import Set
from contextlib import suppress
from typing import Literal, Protocol

from django.core.exceptions import BadRequest, PermissionDenied
from django.db import Error as DatabaseError
from django.http import Http404

from dashboard.live.view import LiveView, Rendering
from tasks.db.threads import in_thread
from tasks.eventlog.writer import writer
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused

logger = logging.getLogger(__name__)

CHECK_EVERY = 2.0  # seconds; hints may be lost, and this is the guarantee
LEAST_REST = 0.08  # between renderings, so that a flood of hints costs a dozen a second at most
_REST_FACTOR = 3  # times the last rendering. Those of a busy process are slow, so they give way to ingest.


class Viewer(Protocol):
    ready: bool  # it has acknowledged all that it was sent

    async def show(self) -> None: ...


class Feed:
    def __init__(self, hub: "Hub", view: LiveView, query: str, principal: Principal) -> None:
        self.hub, self.view, self.query, self.principal = hub, view, query, principal
        self.viewers: set[Viewer] = set()
        self.rendering = Rendering({}, None)
        self.rendered_from = 0.0  # when the reading behind `rendering` began
        self.state: Literal["live", "refusing", "stale", "gone"] = "live"
        self.due = asyncio.Event()
        self.task = asyncio.create_task(self._run())

    def hint(self, pks: Set[int] | None) -> None:
        watch = self.rendering.watch
        if pks is None or watch is None or not watch.isdisjoint(pks):
            self.due.set()

    async def _run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(CHECK_EVERY):
                    await self.due.wait()
            cost = await self._render() if any(viewer.ready for viewer in self.viewers) else 0.0
            await asyncio.sleep(max(LEAST_REST, min(_REST_FACTOR * cost, CHECK_EVERY)))

    async def _render(self) -> float:
        async with self.hub.turn:
            self.due.clear()
            began = time.monotonic()
            try:
                self.rendering = await in_thread(self.view.render, self.query, self.principal)
                self.state = "refusing" if writer.failing else "live"
            except (Http404, BadRequest, PermissionDenied, Refused):
                self.state = "gone"
            except Exception as error:
                if self.state != "stale":
                    quiet = isinstance(error, DatabaseError)
                    logger.error("The live view %s cannot be read: %s", self.view.name, error, exc_info=not quiet)
                self.state = "stale"
            self.rendered_from = began
            cost = time.monotonic() - began
        # One socket that has just closed must not stop the others.
        await asyncio.gather(*(viewer.show() for viewer in self.viewers), return_exceptions=True)
        return cost


class Hub:
    """The feeds of one event loop."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.feeds: dict[tuple, Feed] = {}
        self.turn = asyncio.Semaphore(2)  # Pages never take every thread from the outbox and the watcher.

    def join(self, viewer: Viewer, view: LiveView, query: str, principal: Principal) -> Feed:
        key = (view, query, principal.role, principal.agents)
        feed = self.feeds.get(key) or self.feeds.setdefault(key, Feed(self, view, query, principal))
        feed.viewers.add(viewer)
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

"""The socket of one open page."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import msgspec
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import QueryDict
from django.urls import get_resolver

from dashboard.access import socket_principal
from dashboard.live.feed import CHECK_EVERY, Feed, hub
from dashboard.live.view import VIEWS, LiveView
from tasks import clock
from tasks.db.threads import in_thread
from tasks.rules.access import Principal
from tasks.services.revocation import until_revoked

SIGNED_OUT = 4401


class LiveConsumer(AsyncWebsocketConsumer):
    """Sends one frame at a time and waits for its acknowledgement, since Daphne would buffer without bound."""

    feed: Feed | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # For every acknowledgement, Channels would start a task and visit the shared sync thread.
        self.scope, self.base_send = scope, send
        with suppress(StopConsumer):
            while True:
                message = await receive()
                await getattr(self, message["type"].replace(".", "_"))(message)

    async def connect(self) -> None:
        asked = QueryDict(self.scope["query_string"])
        view = await in_thread(_view, asked.get("view", ""))
        principal = await socket_principal(self.scope)
        if view is None or principal is None or not principal.can(view.role):
            await self.close()
            return
        await self.accept()
        self.ready, self.state = True, ""
        self.shown: dict[str, str] = {}
        self.shown_from = time.monotonic()  # Nothing older than the page itself is ever sent.
        self.sent_at = 0.0
        self.feed = hub().join(self, view, asked.get("params", ""), principal)
        self.guard = asyncio.create_task(self._guard(principal))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        self.ready = True
        await self.show()

    async def disconnect(self, code: int) -> None:
        if self.feed:
            self.guard.cancel()
            self._leave()

    async def show(self) -> None:
        feed = self.feed
        if feed is None or not self.ready or feed.rendered_from <= self.shown_from:
            return
        regions = feed.rendering.regions if feed.state == "live" else self.shown
        changed = {name: str.__str__(html) for name, html in regions.items() if self.shown.get(name) != html}
        now = time.monotonic()
        # An empty frame tells the page that what it shows was checked just now.
        if changed or feed.state != self.state or now - self.sent_at >= CHECK_EVERY:
            self.ready, self.state, self.sent_at = False, feed.state, now
            self.shown, self.shown_from = dict(regions), feed.rendered_from
            frame = {"state": feed.state, "now": clock.now() // 1000, "regions": changed}
            await self.send(msgspec.json.encode(frame).decode())

    async def _guard(self, principal: Principal) -> None:
        await until_revoked(principal)
        self._leave()
        await self.close(SIGNED_OUT)

    def _leave(self) -> None:
        if self.feed:
            hub().leave(self, self.feed)
        self.feed = None


def _view(name: str) -> LiveView | None:
    _ = get_resolver().url_patterns  # Views register as the URLs load, and a socket may come before any page.
    return VIEWS.get(name)

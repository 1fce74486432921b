"""Carries hints between processes over the channel layer, so that `hints.listen` hears the commits of all of them.

While Redis is away hints are dropped. Every listener also looks by itself, so things are only slower.
"""

import asyncio
import logging
import secrets
import threading
from contextlib import suppress
from typing import Any

from channels.layers import get_channel_layer
from django import db
from django.conf import settings

from tasks.db import hints, wakeup
from tasks.db.threads import in_thread

log = logging.getLogger(__name__)

_GROUP = "commits"
_GATHER = 0.02  # seconds
_HEARTBEAT = 2.0  # Hearing our own messages is the proof that the subscription is alive.
_SILENCE = 6.0
_RETRY = 1.0


class Relay:
    def __init__(self) -> None:
        self.connected: bool | None = None
        self._name = secrets.token_hex(8)
        self._relaying = threading.local()

    async def run(self) -> None:
        layer = get_channel_layer()
        while True:
            try:
                async with asyncio.timeout(_SILENCE):
                    await layer.flush()  # forgets the broken connection, if any
                    channel = await layer.new_channel()
                    await layer.group_add(_GROUP, channel)
                async with asyncio.TaskGroup() as both:
                    both.create_task(self._send(layer))
                    both.create_task(self._receive(layer, channel))
            except* Exception as errors:
                if self.connected is not False:
                    log.warning("Redis is away, so live pages will lag by a few seconds: %r", errors.exceptions[0])
                self.connected = False
            await asyncio.sleep(_RETRY)

    async def _send(self, layer: Any) -> None:
        loop, due = asyncio.get_running_loop(), asyncio.Event()
        changed: set[int] = set()

        def note(pks: set[int]) -> None:
            changed.update(pks)
            due.set()

        def committed(pks: set[int]) -> None:
            if not getattr(self._relaying, "now", False):
                loop.call_soon_threadsafe(note, pks)

        stop_listening = hints.listen(committed)
        try:
            while True:
                message = {"type": "hint", "from": self._name, "tasks": list(changed)}
                changed.clear()
                await layer.group_send(_GROUP, message)
                await asyncio.sleep(_GATHER)
                await wakeup.wait(due, _HEARTBEAT)
        finally:
            stop_listening()

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            async with asyncio.timeout(_SILENCE):
                message = await layer.receive(channel)
            if not self.connected:
                log.info("Connected to Redis")
                self.connected = True
            if message["tasks"] and message["from"] != self._name:
                await in_thread(self._announce, message["tasks"])

    def _announce(self, pks: list[int]) -> None:
        self._relaying.now = True
        try:
            with suppress(db.Error):
                hints.announce(pks)
        finally:
            self._relaying.now = False


relay = Relay()


async def run() -> None:
    if settings.REDIS_URL:
        await relay.run()

"""WS /ws/v1/events: batches in, and for each an answer once it is committed, in the same order."""

import asyncio
import json
import logging
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django import db

from tasks import clock
from tasks.ingest import meters
from tasks.ingest.backpressure import Place, room
from tasks.ingest.intake import Taken, take
from tasks.ingest.offset import SenderClock, pulse
from tasks.ingest.refusals import Refusal
from tasks.ingest.tokens import authenticate
from tasks.rate import rates
from tasks.services.revocation import until_revoked
from tasks.wire.batches import BadBatch

log = logging.getLogger(__name__)

TRY_AGAIN_LATER = 1013
REVOKED = 4401


class IngestConsumer(AsyncWebsocketConsumer):
    channel_layer_alias = "none"  # Ingest goes on while Redis is down.

    def __init__(self) -> None:
        super().__init__()
        self.unanswered: asyncio.Queue[tuple[Taken | BadBatch, Place]] = asyncio.Queue()  # bounded by the room
        self.chores: list[asyncio.Task[None]] = []
        self.closed = False
        self.sender_clock = SenderClock(pulse.last_look())
        self.listening_since = clock.now()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            with meters.sockets.track_inprogress():
                await super().__call__(scope, receive, send)
        finally:
            for chore in self.chores:
                chore.cancel()
            while not self.unanswered.empty():
                self.unanswered.get_nowait()[1].leave()

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels would first tidy database connections on the one thread that all consumers share."""
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in self.scope["headers"]}
        try:
            self.principal = await authenticate(headers)
        except Refusal as refusal:
            meters.refusals.labels(refusal.status).inc()
            await self.close()
            return
        except db.Error as error:  # Refusing the handshake would tell the sender that its token is bad.
            await self.accept()
            await self._give_up(error)
            return
        self.chores = [asyncio.create_task(self._answer()), asyncio.create_task(self._close_when_revoked(headers))]
        await self.accept()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self.closed:
            return
        received, data = clock.now(), text_data or bytes_data or b""
        if self.listening_since < (last_look := pulse.last_look()):
            self.sender_clock.nothing_waited_at(last_look)
        # While this waits the server reads no more from the socket.
        await asyncio.sleep(rates.wait(self.principal.sender))
        place = await room.enter(len(data))
        try:
            self.unanswered.put_nowait((await take(data, self.principal, received, self.sender_clock), place))
        except BadBatch as error:
            meters.refusals.labels(413 if error.too_large else 400).inc()
            self.unanswered.put_nowait((error, place))
        except BaseException:
            place.leave()
            raise
        self.listening_since = clock.now()

    async def disconnect(self, code: int) -> None:
        """A server that is stopping says this early, and the sender still hears these answers."""
        await self.unanswered.join()

    async def _answer(self) -> None:
        while True:
            taken, place = await self.unanswered.get()
            try:
                if isinstance(taken, BadBatch):
                    await self.send(json.dumps({"batch": taken.number, "error": str(taken)}))
                else:
                    await self.send(json.dumps(await taken.answer()))
            except Exception as error:
                await self._give_up(error)
            finally:
                place.leave()
                self.unanswered.task_done()
            del taken  # An idle socket must not keep its last batch.

    async def _give_up(self, error: Exception) -> None:
        if not self.closed:
            trace = None if isinstance(error, db.Error) else error
            log.error("Could not store events, so their sender must resend: %s", error, exc_info=trace)
            await self._close(TRY_AGAIN_LATER)

    async def _close_when_revoked(self, headers: dict[str, str]) -> None:
        try:
            while True:  # A token that still works has only changed: one of its agents was renamed or removed.
                await until_revoked(self.principal)
                self.principal = await authenticate(headers)
        except Refusal:
            await self._close(REVOKED)
        except db.Error as error:
            await self._give_up(error)

    async def _close(self, code: int) -> None:
        self.closed = True
        await self.close(code)

"""WS /ws/v1/events: batches in, and for each an answer once it is committed, in the same order."""

import asyncio
import json
import logging
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django import db

from tasks import clock
from tasks.ingest import metrics
from tasks.ingest.backpressure import Reservation, reserve
from tasks.ingest.intake import PendingBatch, authenticate, submit
from tasks.ingest.offset import SenderClock, loop_ticks
from tasks.rate import rates
from tasks.rules.refusals import Refused
from tasks.services.revocation import until_revoked
from tasks.wire.batches import BadBatch

log = logging.getLogger(__name__)

TRY_AGAIN_LATER = 1013
REVOKED = 4401


class IngestConsumer(AsyncWebsocketConsumer):
    channel_layer_alias = "none"  # Ingest goes on while Redis is down.

    def __init__(self) -> None:
        super().__init__()
        self.unanswered: asyncio.Queue[tuple[PendingBatch | BadBatch, Reservation]] = asyncio.Queue()
        self.background: list[asyncio.Task[None]] = []
        self.closed = False
        self.sender_clock = SenderClock(loop_ticks.last_poll())
        self.listening_since = clock.now()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            with metrics.sockets.track_inprogress():
                await super().__call__(scope, receive, send)
        finally:
            for task in self.background:
                task.cancel()
            while not self.unanswered.empty():
                self.unanswered.get_nowait()[1].release()

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Skips Channels' clean-up of database connections, which runs on the one thread that all consumers share."""
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in self.scope["headers"]}
        try:
            self.principal = await authenticate(headers)
        except Refused as refusal:
            metrics.refusals.labels(refusal.status).inc()
            await self.close()
            return
        except db.Error as error:  # Refusing the handshake would tell the sender that its token is bad.
            await self.accept()
            await self._close_for_retry(error)
            return
        self.background = [asyncio.create_task(self._answer()), asyncio.create_task(self._close_when_revoked(headers))]
        await self.accept()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self.closed:
            return
        received, data = clock.now(), text_data or bytes_data or b""
        if self.listening_since < (last_poll := loop_ticks.last_poll()):
            self.sender_clock.nothing_waited_at(last_poll)
        # While this waits the server reads no more from the socket.
        await asyncio.sleep(rates.wait(self.principal.sender))
        reservation = await reserve(len(data))
        try:
            self.unanswered.put_nowait((await submit(data, self.principal, received, self.sender_clock), reservation))
        except BadBatch as error:
            metrics.refusals.labels(413 if error.too_large else 400).inc()
            self.unanswered.put_nowait((error, reservation))
        except BaseException:
            reservation.release()
            raise
        self.listening_since = clock.now()

    async def disconnect(self, code: int) -> None:
        """A stopping server calls this while the socket is still open, so the last answers reach the sender."""
        await self.unanswered.join()

    async def _answer(self) -> None:
        while True:
            pending, reservation = await self.unanswered.get()
            try:
                if isinstance(pending, BadBatch):
                    await self.send(json.dumps({"batch": pending.number, "error": str(pending)}))
                else:
                    await self.send(json.dumps(await pending.answer()))
            except Exception as error:
                await self._close_for_retry(error)
            finally:
                reservation.release()
                self.unanswered.task_done()
            del pending  # An idle socket must not keep its last batch.

    async def _close_for_retry(self, error: Exception) -> None:
        if not self.closed:
            trace = None if isinstance(error, db.Error) else error
            log.error("Could not store events, so their sender must resend: %s", error, exc_info=trace)
            await self._close(TRY_AGAIN_LATER)

    async def _close_when_revoked(self, headers: dict[str, str]) -> None:
        try:
            while True:  # A token that still works has only changed: one of its agents was renamed or removed.
                await until_revoked(self.principal)
                self.principal = await authenticate(headers)
        except Refused:
            await self._close(REVOKED)
        except db.Error as error:
            await self._give_up(error)

    async def _close(self, code: int) -> None:
        self.closed = True
        await self.close(code)

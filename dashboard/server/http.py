"""Daphne's HTTP, with a limit on what comes in and backpressure on what goes out."""

import asyncio
import io
from typing import Any

from daphne.http_protocol import HTTPFactory, WebRequest
from django.conf import settings

from tasks.ingest.offset import loop_ticks
from tasks.wire import otlp

_LINGER = 10  # seconds for a refused client to finish sending; if we closed at once it would not get the answer
_STALL = 60  # seconds that a client may leave an answer unread


class Request(WebRequest):
    refused = False
    size = 0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._parsePOSTFormSubmission = False  # Django does, and only after its checks.
        self.waiting_since = loop_ticks.last_poll()
        self.writable = asyncio.Event()
        self.writable.set()

    def gotLength(self, length: int | None) -> None:
        self.requestHeaders.removeHeader(b"Daphne-Root-Path")  # Any client could move every link with it.
        if length is not None and length > settings.LIMITS.bytes:
            self._refuse()
        else:
            super().gotLength(length)

    def handleContentChunk(self, data: bytes) -> None:
        if self.refused:
            return
        self.size += len(data)
        if self.size > settings.LIMITS.bytes:
            self.content.close()
            self._refuse()
        else:
            super().handleContentChunk(data)

    def _refuse(self) -> None:
        self.refused = True
        self.content = io.BytesIO()
        self.requestHeaders.removeHeader(b"Expect")
        # The path is not known yet, but only OTLP is sent as protobuf, and its JSON error suits every route.
        sent_as = (self.getHeader(b"Content-Type") or b"").decode("latin-1").partition(";")[0].strip().lower()
        body, kind = otlp.failure(settings.LIMITS.too_large("The request body"), sent_as)
        head = b"HTTP/1.1 413 Content Too Large\r\nContent-Type: %s\r\nConnection: close\r\n" % kind.encode()
        self.transport.write(b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body))
        asyncio.get_running_loop().call_later(_LINGER, self.transport.abortConnection)

    def process(self) -> None:
        if self.refused:
            self.channel.loseConnection()
            return
        if (self.getHeader(b"Upgrade") or b"").lower() != b"websocket":
            self.registerProducer(self, streaming=True)
        super().process()

    def finish(self) -> None:
        if self.producer and self.channel:
            self.unregisterProducer()
        self.writable.set()
        super().finish()

    async def drained(self) -> None:
        """Waits until the client has taken most of what was written."""
        try:
            async with asyncio.timeout(_STALL):
                await self.writable.wait()
        except TimeoutError:
            self.transport.abortConnection()

    def pauseProducing(self) -> None:
        self.writable.clear()

    def resumeProducing(self) -> None:
        self.writable.set()

    stopProducing = resumeProducing


class Factory(HTTPFactory):
    def buildProtocol(self, addr: Any) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = Request
        return protocol

    def log(self, request: Request) -> None:
        """Twisted's own access log would be formatted only to be thrown away."""

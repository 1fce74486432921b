"""Daphne's WebSockets, with bounded buffers both ways and every close code."""

import asyncio
from typing import Any

from daphne.ws_protocol import WebSocketProtocol
from django.conf import settings

RESTARTING = 1012
_LARGE = 64 * 1024
_MOST_UNREAD = 8 * 1024 * 1024


class Inbox(asyncio.Queue[dict[str, Any]]):
    """Reads from the network only while the application keeps up, so that TCP slows a fast sender."""

    def __init__(self, socket: "Socket") -> None:
        super().__init__()
        self.socket = socket

    def put_nowait(self, item: dict[str, Any]) -> None:
        super().put_nowait(item)
        size = len(item.get("text") or item.get("bytes") or "")
        if item["type"] == "websocket.receive" and (self.qsize() > 1 or size > _LARGE):
            self.socket.transport.pauseProducing()

    async def get(self) -> dict[str, Any]:
        if self.empty():
            self.socket.transport.resumeProducing()
        return await super().get()


class Socket(WebSocketProtocol):
    unread: int | None = None  # bytes sent since the peer stopped taking them

    def onOpen(self) -> None:
        self.transport.unregisterProducer()  # the HTTP channel that carried the handshake
        self.transport.registerProducer(self, True)
        super().onOpen()

    def serverSend(self, content: bytes | str, binary: bool = False) -> None:
        if self.state != self.STATE_OPEN:
            return
        if self.unread is not None:
            self.unread += len(content)
            if self.unread > _MOST_UNREAD:
                self.dropConnection(abort=True)
                return
        super().serverSend(content, binary)

    def serverClose(self, code: int | None = None) -> None:
        """Autobahn's sendClose refuses 1011 to 1013, and browsers do not reconnect after 1000."""
        if self.state == self.STATE_OPEN:
            self.sendCloseFrame(code=code or 1000)
            self.muted = True
            self._hang_up(code or 1000)

    def stop_reading(self) -> None:
        """Tells the application that no more will come. It can still answer what it has taken."""
        self.muted = True
        self._hang_up(RESTARTING)

    def _hang_up(self, code: int) -> None:
        while not self.application_queue.empty():
            self.application_queue.get_nowait()
        self.application_queue.put_nowait({"type": "websocket.disconnect", "code": code})
        self.transport.resumeProducing()  # to hear the peer's own close

    def _max_message_size_exceeded(self, msg_size: int, max_msg_size: int, reason: str) -> None:
        super()._max_message_size_exceeded(msg_size, max_msg_size, settings.LIMITS.too_large("The message"))

    def pauseProducing(self) -> None:
        self.unread = self.unread or 0

    def resumeProducing(self) -> None:
        self.unread = None

    stopProducing = resumeProducing

"""Reads what an agent sends back in bounded memory, however large, compressed or endless it is."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager

import httpx

from tasks.agents.failures import NoAnswer, TooLarge, quoted
from tasks.wire.gunzip import BadGzip, Gunzip
from tasks.wire.text import utf8

_SMALL_ANSWER = 64 * 1024  # bytes; an answer of this size is read whatever else is in memory
_ANSWERS_AT_ONCE = 4
_LINES_A_SECOND = 200_000
_LINE_END = re.compile(rb"\r\n|\r|\n")


class Allowance:
    """Limits the size of each answer of an agent, and of all those that are being read at once."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.held = 0

    @contextmanager
    def share(self) -> Iterator["Share"]:
        share = Share(self)
        try:
            yield share
        finally:
            share.hold(0)


class Share:
    """The part of an allowance that one answer uses."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance, self._size = allowance, 0

    def hold(self, size: int) -> None:
        allowance, growth = self._allowance, size - self._size
        allowance.held += growth
        self._size = size
        if size > allowance.limit:
            raise TooLarge(f"The agent's answer is larger than the limit of {allowance.limit:,} bytes.")
        if growth > 0 and size > _SMALL_ANSWER and allowance.held > _ANSWERS_AT_ONCE * allowance.limit:
            raise TooLarge(f"The agent's answers together exceed {_ANSWERS_AT_ONCE * allowance.limit:,} bytes.")


async def read_all(response: httpx.Response, allowance: Allowance) -> bytes:
    body = bytearray()
    with allowance.share() as share:
        async for piece in _pieces(response):
            body += piece
            share.hold(len(body))
    return utf8(bytes(body))


async def read_events(response: httpx.Response, allowance: Allowance) -> AsyncGenerator[list[bytes], None]:
    """The data of server-sent events, as many at a time as have arrived."""
    line, data, after_cr = bytearray(), bytearray(), False
    with allowance.share() as share:
        async for piece in _pieces(response):
            *ends, rest = _LINE_END.split(piece.removeprefix(b"\n") if after_cr else piece)
            after_cr = piece.endswith(b"\r")
            events = []
            for end in ends:
                line += end
                if line.startswith(b"data:"):
                    data += line[5:] + b"\n"
                elif data and not line:
                    share.hold(len(data))
                    if event := bytes(data).strip():
                        events.append(utf8(event))
                    data.clear()
                line.clear()
            line += rest
            if events:
                yield events
            share.hold(len(line) + len(data))
            await asyncio.sleep(len(ends) / _LINES_A_SECOND)  # A flood of blank lines must not block the event loop.


async def _pieces(response: httpx.Response) -> AsyncIterator[bytes]:
    encoding = response.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise NoAnswer(f"The agent's answer is encoded as {quoted(encoding)}, which was not asked for.")
    # httpx would decompress each piece whole, to a thousand times its size.
    gunzip = None if encoding in ("", "identity") else Gunzip()
    async for piece in response.aiter_raw():
        if gunzip is None:
            yield piece
            continue
        try:
            for block in gunzip.feed(piece):
                if block:
                    yield block
                if gunzip.complete:
                    return
                await asyncio.sleep(0)  # One read can decompress to a minute's work.
        except BadGzip:
            raise NoAnswer("The agent's compressed answer is damaged.") from None

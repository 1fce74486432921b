"""Taps the HTTP clients that model libraries use. Each hook passes on exactly what it was given and what it got."""

import functools
import io
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from .tracker import Tap, Tracker, guarded

# One client may send through another, as LiteLLM's httpx does through aiohttp. The outer one reports the call.
# It is a list, emptied at the answer, since an asyncio task that is started meanwhile keeps the value for life.
_sending: ContextVar[list[Tap] | None] = ContextVar("taskwake_sending", default=None)


@contextmanager
def _until_answered(tap: Tap) -> Iterator[None]:
    sending = [tap]
    _sending.set(sending)
    try:
        yield
    except BaseException as error:
        tap.unanswered(error)
        raise
    finally:
        sending.clear()


def _tap_method(owner: type, name: str, begin: Callable[..., Tap | None], follow: Callable[..., None]) -> None:
    """`begin` takes the method's arguments. `follow` takes the tap and the response, and then those arguments."""
    send, begin, follow = getattr(owner, name), guarded(begin), guarded(follow)

    @functools.wraps(send)
    def tapped(*args: Any, **kwargs: Any) -> Any:
        if _sending.get() or not (tap := begin(*args, **kwargs)):
            return send(*args, **kwargs)
        with _until_answered(tap):
            response = send(*args, **kwargs)
        follow(tap, response, *args, **kwargs)
        return response

    setattr(owner, name, tapped)


def _tap_coroutine(owner: type, name: str, begin: Callable[..., Tap | None], follow: Callable[..., None]) -> None:
    send, begin, follow = getattr(owner, name), guarded(begin), guarded(follow)

    @functools.wraps(send)
    async def tapped(*args: Any, **kwargs: Any) -> Any:
        if _sending.get() or not (tap := begin(*args, **kwargs)):
            return await send(*args, **kwargs)
        with _until_answered(tap):
            response = await send(*args, **kwargs)
        follow(tap, response, *args, **kwargs)
        return response

    setattr(owner, name, tapped)


def _snapshot(body: Any) -> Any:
    """A request's body as it is now, if that can be had without using it up."""
    if isinstance(body, dict):  # The caller goes on to append to its messages.
        return {name: value.copy() if isinstance(value, list) else value for name, value in body.items()}
    if isinstance(body, io.BytesIO):
        return body.getvalue()
    return bytes(body) if isinstance(body, bytearray) else body if isinstance(body, bytes | str) else None


class _Stream:
    def __init__(self, stream: Any, tap: Tap) -> None:
        self._stream, self._tap = stream, tap
        weakref.finalize(self, tap.aborted).atexit = False

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stream"), name)


def tap_httpx(httpx: ModuleType, tracker: Tracker) -> None:
    """httpx and httpx2: OpenAI, Anthropic, Gemini and LiteLLM."""

    class SyncStream(_Stream, httpx.SyncByteStream):  # type: ignore[name-defined]
        def __iter__(self) -> Iterator[bytes]:
            try:
                for chunk in self._stream:
                    self._tap.received(chunk)
                    yield chunk
                self._tap.finished()
            finally:
                self._tap.aborted()

        def close(self) -> None:
            self._tap.aborted()
            self._stream.close()

    class AsyncStream(_Stream, httpx.AsyncByteStream):  # type: ignore[name-defined]
        def __aiter__(self) -> AsyncIterator[bytes]:
            return _tapped_chunks(self._stream.__aiter__(), self._tap)

        async def aclose(self) -> None:
            self._tap.aborted()
            await self._stream.aclose()

    def begin(client: Any, request: Any, *args: Any, **kwargs: Any) -> Tap | None:
        if request.method != "POST":
            return None
        url = request.url
        return tracker.begin(url.host, url.path, lambda: _snapshot(vars(request).get("_content")))

    def follow(tap: Tap, response: Any, client: Any, *args: Any, **kwargs: Any) -> None:
        tap.answered(response.status_code, response.headers, decompressed=response.is_closed)
        if response.is_closed:
            tap.received(vars(response).get("_content", b""))
            tap.finished()
        else:
            kind = AsyncStream if isinstance(client, httpx.AsyncClient) else SyncStream
            response.stream = kind(response.stream, tap)

    _tap_method(httpx.Client, "send", begin, follow)
    _tap_coroutine(httpx.AsyncClient, "send", begin, follow)


async def _tapped_chunks(chunks: Any, tap: Tap) -> AsyncIterator[bytes]:
    try:
        async for chunk in chunks:
            tap.received(chunk)
            yield chunk
        tap.finished()
    finally:
        tap.aborted()
        # httpx closes the generator that it reads. But at the loop's end, asyncio may be closing this one already.
        if hasattr(chunks, "aclose") and not getattr(chunks, "ag_running", False):
            await chunks.aclose()


def tap_aiohttp(aiohttp: ModuleType, tracker: Tracker) -> None:
    """Gemini's async client and aiobotocore. A reader has many ways out and one way in, so we listen there."""
    taps: dict[int, Tap] = {}  # By the id of the response's reader, which takes no attribute of ours.
    feed_data, set_exception = aiohttp.StreamReader.feed_data, aiohttp.StreamReader.set_exception

    @functools.wraps(feed_data)
    def tapped_feed_data(reader: Any, data: bytes, *args: Any, **kwargs: Any) -> Any:
        if tap := taps.get(id(reader)):
            tap.received(data)
        return feed_data(reader, data, *args, **kwargs)

    @functools.wraps(set_exception)
    def tapped_set_exception(reader: Any, *args: Any, **kwargs: Any) -> Any:
        if tap := taps.pop(id(reader), None):  # The connection broke, or the response was closed.
            tap.aborted()
        return set_exception(reader, *args, **kwargs)

    def begin(session: Any, method: str, str_or_url: Any, **options: Any) -> Tap | None:
        if method.upper() != "POST" or not tracker.task_id:
            return None
        url = session._build_url(str_or_url)
        return tracker.begin(url.host, url.path, lambda: _snapshot(options.get("data") or options.get("json")))

    def follow(tap: Tap, response: Any, session: Any, *args: Any, **options: Any) -> None:
        reader, choice = response.content, options.get("auto_decompress")
        tap.answered(
            response.status, response.headers, decompressed=session.auto_decompress if choice is None else choice
        )
        weakref.finalize(response, dropped, id(reader), tap).atexit = False
        for chunk in getattr(reader, "_buffer", ()):  # What came with the headers
            tap.received(chunk)
        if reader.exception():
            tap.aborted()
        taps[id(reader)] = tap
        reader.on_eof(tap.finished)

    def dropped(reader_id: int, tap: Tap) -> None:
        tap.aborted()
        if taps.get(reader_id) is tap:
            taps.pop(reader_id, None)

    _tap_coroutine(aiohttp.ClientSession, "_request", begin, follow)
    aiohttp.StreamReader.feed_data, aiohttp.StreamReader.set_exception = tapped_feed_data, tapped_set_exception


def tap_urllib3(urllib3: ModuleType, tracker: Tracker) -> None:
    """boto3 and requests."""

    class HTTPResponse(urllib3.HTTPResponse):  # type: ignore[name-defined]
        """Only the answers of model calls take this class. Like any file, it is closed when it is collected."""

        _taskwake: Tap
        _taskwake_answered = False

        def read(self, amt: Any = None, decode_content: Any = None, *args: Any, **kwargs: Any) -> Any:
            data = self._tapped(super().read, amt, decode_content, *args, **kwargs)
            if amt is None or amt < 0:
                self._taskwake.finished()
            return data

        if hasattr(urllib3.HTTPResponse, "read1"):

            def read1(self, amt: Any = None, decode_content: Any = None) -> Any:
                return self._tapped(super().read1, amt, decode_content)

        def read_chunked(self, amt: Any = None, decode_content: Any = None) -> Iterator[bytes]:
            self._answer(bool(decode_content))
            try:
                for chunk in super().read_chunked(amt, decode_content):
                    self._taskwake.received(chunk)
                    yield chunk
                self._taskwake.finished()
            finally:
                self._taskwake.aborted()

        def stream(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
            yield from super().stream(*args, **kwargs)
            self._taskwake.finished()

        def close(self) -> None:
            self._answer(False)
            self._taskwake.aborted()
            super().close()

        def _tapped(self, read: Callable[..., Any], amt: Any, decode: Any, *args: Any, **kwargs: Any) -> Any:
            self._answer(self.decode_content if decode is None else decode)
            try:
                data = read(amt, decode, *args, **kwargs)
            except BaseException:
                self._taskwake.aborted()
                raise
            self._taskwake.received(data)
            if not data and amt != 0 and self.isclosed():
                self._taskwake.finished()
            return data

        def _answer(self, decompressed: bool) -> None:
            if not self._taskwake_answered:
                self._taskwake_answered = True
                self._taskwake.answered(self.status, self.headers, decompressed=decompressed)

    def begin(pool: Any, method: str, url: str, body: Any = None, *args: Any, **kwargs: Any) -> Tap | None:
        if method.upper() != "POST" or not tracker.task_id:
            return None
        parts = urlsplit(url)  # It is whole when it goes to a proxy.
        return tracker.begin(parts.hostname or pool.host, parts.path, lambda: _snapshot(body))

    def follow(tap: Tap, response: Any, *args: Any, **kwargs: Any) -> None:
        loaded = getattr(response, "_body", None)
        if loaded is not None or type(response) is not urllib3.HTTPResponse:
            tap.answered(response.status, response.headers, decompressed=response.decode_content)
            tap.received(loaded or b"")
            tap.finished()
            return
        response._taskwake, response.__class__ = tap, HTTPResponse
        if response.status >= 300 or "content-encoding" not in response.headers:
            response._answer(False)  # Otherwise it is the first read that says whether to decompress.

    _tap_method(urllib3.HTTPConnectionPool, "urlopen", begin, follow)

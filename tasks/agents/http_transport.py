"""JSON-RPC and REST. The SDK builds each request; we read the answer, since its parsing drops what it does not know."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import httpx
from a2a.client.transports import JsonRpcTransport, RestTransport
from a2a.types import AgentCard

from tasks.agents import tracing
from tasks.agents.auth import Auth
from tasks.agents.bodies import read_all, read_events
from tasks.agents.card import JSONRPC, REST, Interface
from tasks.agents.failures import CallFailed, NoAnswer, Unreachable
from tasks.agents.http import OriginClient
from tasks.agents.responses import unwrap

_OPEN_SECONDS = 30


class _Built(Exception):
    def __init__(self, request: httpx.Request) -> None:
        self.request = request


class _RequestBuilder(httpx.AsyncClient):
    """An HTTP client for the SDK that sends nothing: it raises the request, for `_built` to catch."""

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        raise _Built(request)


class HttpTransport:
    def __init__(self, card: AgentCard, interface: Interface, origin: OriginClient, auth: Auth) -> None:
        self._origin, self._auth = origin, auth
        self._legacy_rest = interface.legacy and interface.binding == REST
        headers = {"A2A-Version": "1.0"} | interface.headers
        builder = _RequestBuilder(transport=httpx.AsyncBaseTransport(), headers=headers, trust_env=False)
        self._sdk = _sdk_transport(interface)(builder, card, interface.url)

    async def call(self, method: str, params: object, seconds: float, own_connection: bool) -> bytes:
        request = await _built(getattr(self._sdk, method)(params))
        request.headers.update(tracing.headers_for(method))
        status, body = await self._origin.fetch(await self._auth.sign(request), seconds, own_connection)
        return unwrap(status, self._redacted(status, body))

    async def subscribe(self, params: object) -> AsyncGenerator[list[bytes], None]:
        request = await self._auth.sign(await _built(anext(self._sdk.subscribe(params))))
        request.headers.update(tracing.unsampled())
        try:
            async with (
                asyncio.timeout(_OPEN_SECONDS) as opening,
                self._open_stream(request) as response,
            ):
                if response.status_code != 200 or "event-stream" not in response.headers.get("content-type", ""):
                    body = await read_all(response, self._origin.allowance)
                    opening.reschedule(None)
                    yield [unwrap(response.status_code, self._redacted(response.status_code, body))]
                    return
                opening.reschedule(None)
                async with aclosing(read_events(response, self._origin.allowance)) as arrivals:
                    async for events in arrivals:
                        results = []
                        try:
                            for event in events:
                                results.append(unwrap(200, self._redacted(200, event)))
                        except CallFailed:
                            yield results  # What came before the error still counts.
                            raise
                        yield results
        except TimeoutError:
            raise NoAnswer(f"The agent did not open a stream within {_OPEN_SECONDS} s.") from None

    async def close(self) -> None:
        """Nothing to close: the connections belong to the `OriginClient`."""

    @asynccontextmanager
    async def _open_stream(self, request: httpx.Request) -> AsyncIterator[httpx.Response]:
        """On 0.3 REST the Java SDK takes a subscription only by POST, and the Python SDK only by GET."""
        async with self._origin.open(request, own_connection=True) as response:
            if not (self._legacy_rest and response.status_code in (404, 405)):
                yield response
                return
        async with self._origin.open(httpx.Request("GET", request.url, headers=request.headers), True) as response:
            yield response

    def _redacted(self, status: int, body: bytes) -> bytes:
        return self._auth.redact(body) if status >= 300 or b'"error"' in body else body


async def _built(call: Awaitable[object]) -> httpx.Request:
    try:
        with suppress(httpx.InvalidURL):
            await call
    except _Built as built:
        return built.request
    raise Unreachable("The card's URL is not valid.", "Correct the URL in the agent's card.")


def _sdk_transport(interface: Interface) -> Any:
    if not interface.legacy:
        return JsonRpcTransport if interface.binding == JSONRPC else RestTransport
    # The SDK's code for 0.3 is slow to import.
    from a2a.compat.v0_3.jsonrpc_transport import CompatJsonRpcTransport
    from a2a.compat.v0_3.rest_transport import CompatRestTransport

    return CompatJsonRpcTransport if interface.binding == JSONRPC else CompatRestTransport

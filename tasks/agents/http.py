"""An HTTP client that calls one origin only, whatever a redirect says."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import httpx
from django.conf import settings

from tasks.agents.addresses import redirected
from tasks.agents.bodies import Allowance, read_all
from tasks.agents.failures import NoAnswer, Unreachable, quoted
from tasks.agents.pauses import Pause
from tasks.rules.origins import origin_of

CONNECT_SECONDS = 5
USER_AGENT = "taskwake"  # Firewalls turn down requests that have none.
_REDIRECTS = 3
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol)


@cache
def tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class OriginClient:
    def __init__(self, url: str, pause: Pause | None = None) -> None:
        self.pause = pause or Pause()
        self.allowance = Allowance(settings.LIMITS.bytes)
        self._origin = origin_of(url)
        self._pool = _transport()

    async def close(self) -> None:
        await self._pool.aclose()

    async def fetch(self, request: httpx.Request, seconds: float, own_connection: bool = False) -> tuple[int, bytes]:
        """The status and the body of the answer."""
        try:
            async with asyncio.timeout(seconds), self.open(request, own_connection) as response:
                return response.status_code, await read_all(response, self.allowance)
        except TimeoutError:
            if not request.extensions.get("sent"):
                raise Unreachable(f"No connection was made within {seconds:g} s.") from None
            raise NoAnswer(f"The agent did not answer within {seconds:g} s.") from None

    @asynccontextmanager
    async def open(self, request: httpx.Request, own_connection: bool = False) -> AsyncIterator[httpx.Response]:
        """`own_connection` avoids the pool, which slows down with many connections and may hold dead ones."""
        self.pause.check()
        transport = _transport() if own_connection else self._pool
        try:
            response = await self._send(transport, request)
            try:
                yield response
            finally:
                await response.aclose()
        except _NEVER_SENT as error:
            raise Unreachable(f"No connection could be made to {request.url.netloc.decode()}{_why(error)}.") from None
        except (httpx.TransportError, ssl.SSLError) as error:
            raise NoAnswer(f"The connection broke before the agent had answered{_why(error)}.") from None
        finally:
            if own_connection:
                await transport.aclose()

    async def _send(self, transport: httpx.AsyncHTTPTransport, request: httpx.Request) -> httpx.Response:
        async def trace(step: str, _: object) -> None:
            if "send_request" in step:
                request.extensions["sent"] = True

        request.extensions.update(timeout={"connect": CONNECT_SECONDS}, trace=trace)
        request.headers.update({"Accept-Encoding": "identity", "User-Agent": USER_AGENT})
        url = str(request.url)
        for _ in range(_REDIRECTS + 1):
            if self._origin is None or origin_of(url) != self._origin:
                raise Unreachable(
                    f"The call was sent on to {quoted(url.partition('?')[0])}, which is not the registered origin.",
                    "If you trust that address, register it as the agent's URL.",
                )
            request.url = httpx.URL(url)
            response = await transport.handle_async_request(request)
            if not response.has_redirect_location:
                self.pause.note(response, request.url.netloc.decode())
                return response
            await response.aclose()
            if response.status_code == 303 and request.method == "POST":  # It says that the call was carried out.
                raise NoAnswer("The answer was a redirect to a result elsewhere (HTTP 303).")
            try:
                url = str(httpx.URL(redirected(url, response.headers["location"])))
            except (ValueError, httpx.InvalidURL):
                raise Unreachable("The agent redirects to something that is not a URL.") from None
        raise Unreachable("The agent keeps redirecting.")


def _transport() -> httpx.AsyncHTTPTransport:
    # Idle connections are dropped before the two seconds after which the quickest servers drop them.
    return httpx.AsyncHTTPTransport(verify=tls(), limits=httpx.Limits(max_connections=None, keepalive_expiry=1.5))


def _why(error: BaseException) -> str:
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    if any(isinstance(cause, ConnectionRefusedError) for cause in causes):
        return " (connection refused)"
    return f" ({str(error)[:200].rstrip('.')})" if str(error) else ""

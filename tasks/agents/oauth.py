"""Gets a token with OAuth client credentials. Authlib speaks the protocol, over our own guarded HTTP client."""

from typing import NamedTuple

import httpx
import httpx2
from authlib.integrations.httpx_client import AsyncOAuth2Client

from tasks.agents.failures import CallFailed, Denied, Unreachable
from tasks.agents.http import OriginClient
from tasks.services.credentials import Bearer, OAuthClient

_TIMEOUT = 10  # seconds
_REMEDY = "Check the OAuth token URL."


class Token(NamedTuple):
    value: str
    seconds: float  # how long it is valid


class _GuardedTransport(httpx2.AsyncBaseTransport):
    """Keeps Authlib's calls to one origin, with answers bounded in size and time."""

    def __init__(self, url: str) -> None:
        self.status: int | None = None  # of the last answer
        self._server = OriginClient(url)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        copy = httpx.Request(request.method, str(request.url), headers=request.headers.raw, content=request.content)
        self.status, body = await self._server.fetch(copy, _TIMEOUT, own_connection=True)
        return httpx2.Response(self.status, content=body)


async def fetch_token(client: OAuthClient) -> Token:
    """Failures are in our own words only, since the server's may repeat the secret."""
    for method in "client_secret_basic", "client_secret_post":  # Some servers take the secret only in the form.
        transport = _GuardedTransport(client.token_url)
        try:
            async with AsyncOAuth2Client(
                client.client_id,
                client.client_secret,
                token_endpoint_auth_method=method,
                scope=client.scope or None,
                transport=transport,
                trust_env=False,
            ) as session:
                token = await session.fetch_token(client.token_url, grant_type="client_credentials")
            return Token(Bearer(token["access_token"]).token, float(token.get("expires_in") or 3600))
        except (CallFailed, httpx.InvalidURL, httpx2.InvalidURL):
            raise Unreachable("The OAuth server gave no answer.", _REMEDY) from None
        except Exception:  # Authlib does not check the answer's shape, so a wrong one can raise nearly anything.
            if transport.status not in (400, 401):
                break
    if transport.status in (400, 401, 403):
        raise Denied(f"The OAuth server turned down the client id, secret or scope (HTTP {transport.status}).")
    raise Unreachable(f"The OAuth server gave no token (HTTP {transport.status}).", _REMEDY)

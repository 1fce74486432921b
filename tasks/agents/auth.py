"""Signs calls with an agent's credentials: a bearer token, an API key, or a token from an OAuth server."""

import asyncio
import base64
import time
from urllib.parse import quote_plus

import httpx
import msgspec

from tasks.agents.failures import Denied, NoAnswer, Unreachable
from tasks.agents.http import OriginClient
from tasks.rules.refusals import ErrorResponse
from tasks.services.credentials import ApiKey, Bearer, Credentials, OAuthClient

_TOKEN_SECONDS = 10


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float | None = None


class Auth:
    def __init__(self, credentials: Credentials | None) -> None:
        self.credentials = credentials
        self.key_place = ("header", "X-API-Key")  # until the card says otherwise
        self._token, self._token_until = "", 0.0
        self._fetching = asyncio.Lock()

    async def headers(self) -> dict[str, str]:
        match self.credentials:
            case Bearer(token):
                return {"Authorization": f"Bearer {token}"}
            case OAuthClient() as client:
                return {"Authorization": f"Bearer {await self._oauth_token(client)}"}
            case ApiKey(key, header):
                place, name = ("header", header) if header else self.key_place
                return {"header": {name: key}, "cookie": {"Cookie": f"{name}={key}"}}.get(place, {})
        return {}

    async def sign(self, request: httpx.Request) -> httpx.Request:
        request.headers.update(await self.headers())
        if isinstance(self.credentials, ApiKey) and not self.credentials.header and self.key_place[0] == "query":
            request.url = request.url.copy_set_param(self.key_place[1], self.credentials.key)
        return request

    def renew(self) -> bool:
        """After a call was turned down: whether trying again could help."""
        self._token_until = 0.0
        return isinstance(self.credentials, OAuthClient)

    def redact(self, answer: bytes) -> bytes:
        """An error may repeat the secret that it was sent, and errors are shown."""
        secret = getattr(self.credentials, "token", "") or getattr(self.credentials, "key", "") or self._token
        return answer.replace(secret.encode(), b"[secret]") if len(secret) > 5 else answer

    async def _oauth_token(self, client: OAuthClient) -> str:
        async with self._fetching:
            if time.monotonic() >= self._token_until:
                grant = await _request_grant(client)
                self._token = grant.access_token
                self._token_until = time.monotonic() + 0.9 * (grant.expires_in or 3600)
            return self._token


async def _request_grant(client: OAuthClient) -> _Grant:
    form = {"grant_type": "client_credentials"} | ({"scope": client.scope} if client.scope else {})
    basic = base64.b64encode(f"{quote_plus(client.client_id)}:{quote_plus(client.client_secret)}".encode()).decode()
    server = OriginClient(client.token_url)
    try:
        request = httpx.Request("POST", client.token_url, data=form, headers={"Authorization": f"Basic {basic}"})
        status, body = await server.fetch(request, _TOKEN_SECONDS, own_connection=True)
        if status in (400, 401):  # Some servers take the secret only in the form.
            form |= {"client_id": client.client_id, "client_secret": client.client_secret}
            request = httpx.Request("POST", client.token_url, data=form)
            status, body = await server.fetch(request, _TOKEN_SECONDS, own_connection=True)
    except (Unreachable, NoAnswer, httpx.InvalidURL):
        raise Unreachable("The OAuth server gave no answer.", "Check the OAuth token URL.") from None
    if status in (400, 401, 403):
        raise Denied(f"The OAuth server turned down the client id, secret or scope (HTTP {status}).")
    try:
        grant = msgspec.json.decode(body, type=_Grant, strict=False)
        return _Grant(Bearer(grant.access_token).token, grant.expires_in)
    except (ErrorResponse, ValueError, RecursionError, msgspec.DecodeError):
        raise Unreachable(f"The OAuth server gave no token (HTTP {status}).", "Check the OAuth token URL.") from None

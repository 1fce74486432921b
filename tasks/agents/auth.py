"""Adds an agent's credentials to calls: a bearer token, an API key, or a token from an OAuth server."""

import asyncio
import time

import httpx

from tasks.agents.oauth import fetch_token
from tasks.agents.pauses import Pause
from tasks.services.credentials import ApiKey, Bearer, Credentials, OAuthClient


class Auth:
    def __init__(self, credentials: Credentials | None, pause: Pause) -> None:
        self.credentials, self._pause = credentials, pause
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
                self._token, seconds = await fetch_token(client, self._pause)
                self._token_until = time.monotonic() + 0.9 * seconds
            return self._token

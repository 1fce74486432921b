"""Gets a token with OAuth client credentials. Authlib speaks the protocol, over our own guarded HTTP client."""

import json
import re
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus

import httpx
import httpx2
from authlib.integrations.httpx_client import AsyncOAuth2Client

from tasks.agents.failures import CallFailed, Denied, Unreachable, quoted
from tasks.agents.http import OriginClient
from tasks.agents.pauses import Pause
from tasks.services.credentials import Bearer, OAuthClient

_TIMEOUT = 10  # seconds
_REMEDY = "Check the OAuth token URL."
_NOT_ABOUT_THE_SECRET = ("invalid_scope", "invalid_target", "unsupported_grant_type")


class Token(NamedTuple):
    value: str
    seconds: float  # how long it is valid


class _GuardedTransport(httpx2.AsyncBaseTransport):
    """Keeps Authlib's calls to one origin, with answers bounded in size and time."""

    def __init__(self, url: str, pause: Pause) -> None:
        self.status: int | None = None  # of the last answer
        self.body, self.basic = b"", ""  # that answer, and the encoded id and secret that its request had
        self._server = OriginClient(url, pause)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        copy = httpx.Request(request.method, str(request.url), headers=request.headers.raw, content=request.content)
        self.basic = request.headers.get("authorization", "").removeprefix("Basic ").rstrip("=")
        self.status, self.body = await self._server.fetch(copy, _TIMEOUT, own_connection=True)
        return httpx2.Response(self.status, content=self.body)


async def fetch_token(client: OAuthClient, pause: Pause) -> Token:
    given = {"audience": client.audience, "resource": client.resource}
    wanted: dict[str, Any] = {name: value for name, value in given.items() if value}
    said = ""
    for method in "client_secret_basic", "client_secret_post":  # Some servers take the secret only in the form.
        transport = _GuardedTransport(client.token_url, pause)
        try:
            async with AsyncOAuth2Client(
                client.client_id,
                client.client_secret,
                token_endpoint_auth_method=method,
                scope=client.scope or None,
                transport=transport,
                trust_env=False,
            ) as session:
                token = await session.fetch_token(client.token_url, grant_type="client_credentials", **wanted)
            return Token(Bearer(token["access_token"]).token, float(token.get("expires_in") or 3600))
        except (CallFailed, httpx.InvalidURL, httpx2.InvalidURL):
            pause.check()
            raise Unreachable("The OAuth server gave no answer.", _REMEDY) from None
        except Exception:  # Authlib does not check the answer's shape, so a wrong one can raise nearly anything.
            code, words = _error_in(transport, client.client_secret)
            said = words or said
            if transport.status not in (400, 401) or code in _NOT_ABOUT_THE_SECRET:
                break
    how = f"(HTTP {transport.status}){f': {quoted(said)}' if said else '.'}"
    if transport.status in (400, 401, 403) or (transport.status == 200 and said):
        remedy = "Check the client id, secret, scope, audience and resource in the agent's settings."
        raise Denied(f"The OAuth server turned down the request for a token {how}", remedy)
    raise Unreachable(f"The OAuth server gave no token {how}", _REMEDY)


def _error_in(transport: _GuardedTransport, secret: str) -> tuple[str, str]:
    """The error's code, and the code with its description. Nothing else is repeated, since it may hold a token."""
    try:
        answer = json.loads(transport.body)
        code, description = answer.get("error"), answer.get("error_description")
    except (ValueError, RecursionError, AttributeError):
        return "", ""
    words = ": ".join(each for each in (code, description) if each and isinstance(each, str))
    forms = [
        transport.basic,
        quote(secret, safe=""),
        quote_plus(secret),
        quote(secret),
        json.dumps(secret)[1:-1],
        secret,
    ]
    return str(code), re.sub("|".join(map(re.escape, filter(None, forms))), "[secret]", words, flags=re.IGNORECASE)

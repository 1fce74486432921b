"""The credentials for calling agents, stored encrypted under a key derived from the installation's secret key."""

import base64
import hmac
import re
from contextlib import suppress
from typing import TypeAlias

import msgspec
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from tasks import secret_file
from tasks.rules.origins import origin_of
from tasks.rules.refusals import INVALID, Refused
from tasks.wire.text import clean

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]*")
_HEADER_VALUE = re.compile(r"[ -~]+")


class Unreadable(Exception):
    pass


class _Secret(msgspec.Struct, tag=True):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Bearer(_Secret):
    token: str

    def __post_init__(self) -> None:
        self.token = _header_value(re.sub(r"(?i)^\s*bearer\s+", "", self.token), "bearer token")


class ApiKey(_Secret):
    key: str
    header: str = ""  # empty: where the agent's card says

    def __post_init__(self) -> None:
        self.key, self.header = _header_value(self.key, "API key"), self.header.strip()
        if not _HEADER_NAME.fullmatch(self.header):
            raise Refused("The API key's header must be a header name, such as X-API-Key.", INVALID)


class OAuthClient(_Secret):
    token_url: str
    client_id: str
    client_secret: str
    scope: str = ""
    audience: str = ""
    resource: str = ""

    def __post_init__(self) -> None:
        self.token_url, self.client_id = self.token_url.strip(), self.client_id.strip()
        self.scope, self.audience, self.resource = self.scope.strip(), self.audience.strip(), self.resource.strip()
        if origin_of(self.token_url) is None:
            raise Refused("The OAuth token URL must start with http:// or https:// and name a host.", INVALID)
        if not (self.client_id and self.client_secret):
            raise Refused("OAuth needs both a client id and a client secret.", INVALID)


Credentials: TypeAlias = Bearer | ApiKey | OAuthClient
_NAMES = {Bearer: "Bearer token", ApiKey: "API key", OAuthClient: "OAuth client credentials"}


def from_fields(
    kind: str,
    secret: str = "",
    header: str = "",
    token_url: str = "",
    client_id: str = "",
    scope: str = "",
    audience: str = "",
    resource: str = "",
) -> Credentials | None:
    """`kind` is "bearer", "key", "oauth" or "none"."""
    if clean(entered := secret + header + token_url + client_id + scope + audience + resource) != entered:
        raise Refused("The credentials hold a NUL or are not valid Unicode.", INVALID)
    match kind:
        case "bearer":
            return Bearer(secret)
        case "key":
            return ApiKey(secret, header)
        case "oauth":
            return OAuthClient(token_url, client_id, secret, scope, audience, resource)
    return None


def same(stored: str, other: str) -> bool:
    """Equal credentials encrypt differently each time, so they are compared decrypted."""
    try:
        return stored == other or decrypt(stored) == decrypt(other)
    except Unreadable:
        return False


def encrypt(credentials: Credentials | None) -> str:
    return "" if credentials is None else seal(msgspec.json.encode(credentials).decode())


def decrypt(stored: str) -> Credentials | None:
    return msgspec.json.decode(unseal(stored), type=Credentials) if stored else None


def seal(text: str) -> str:
    return MultiFernet(_keys()).encrypt(text.encode()).decode()


def unseal(stored: str) -> str:
    try:
        return MultiFernet(_keys()).decrypt(stored).decode()
    except (InvalidToken, ValueError):
        raise Unreadable("The stored credentials were encrypted under another secret key.") from None


def reseal(stored: str) -> str:
    """Encrypt it under the current key. If it is already, it comes back unchanged."""
    with suppress(InvalidToken, ValueError):
        _keys()[0].decrypt(stored)
        return stored
    return seal(unseal(stored))


def describe(stored: str) -> str:
    try:
        credentials = decrypt(stored)
    except Unreadable:
        return "Unreadable: enter them again"
    return "None" if credentials is None else _NAMES[type(credentials)]


def _header_value(text: str, name: str) -> str:
    if not _HEADER_VALUE.fullmatch(text := text.strip()):
        raise Refused(f"The {name} must be one line of ASCII text, and not empty.", INVALID)
    return text


def _keys() -> list[Fernet]:
    """The current key first. Its file is read each time, since another process may have rotated it."""
    secrets = [str(settings.SECRET_KEY), *map(str, settings.SECRET_KEY_FALLBACKS)]
    if settings.SECRET_FILE:
        with suppress(OSError, ValueError):  # The key that this process started with still serves.
            secrets = secret_file.all_keys(settings.SECRET_FILE) + secrets
    digests = (hmac.digest(secret.encode(), b"agent credentials", "sha256") for secret in secrets)
    return [Fernet(base64.urlsafe_b64encode(digest)) for digest in digests]

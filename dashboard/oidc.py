"""Sign-in through an OpenID Connect provider: the code flow with PKCE."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from tasks.rules import claims
from tasks.rules.refusals import Refused
from tasks.services import oidc_accounts

TIMEOUT = 10  # seconds
logger = logging.getLogger(__name__)


def enabled() -> bool:
    return bool(settings.OIDC["issuer"])


def begin(request: HttpRequest, callback_url: str) -> HttpResponse:
    with _provider() as provider:
        return provider.authorize_redirect(request, callback_url)


def finish(request: HttpRequest) -> claims.Claims:
    groups = oidc_accounts.groups_claim()
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        if "id_token" not in token:
            raise Refused("The provider sent no ID token. Its client needs the scope openid.")
    id_token = token["userinfo"]  # Authlib's name for the ID token's checked claims
    said = claims.read(id_token, {}, groups)
    if not (oidc_accounts.needs_userinfo(said) and provider.server_metadata.get("userinfo_endpoint")):
        return said
    try:
        return claims.read(id_token, _userinfo(token), groups)
    except Refused:
        if said.names and (said.groups is not None or not settings.OIDC["roles"]):
            return said  # Only the verification is lacking, and an unverified address is trusted with nothing.
        raise


def _userinfo(token: dict[str, Any]) -> dict[str, Any]:
    with _provider() as provider:
        answer = provider.userinfo(token=token)
    if answer.get("sub") != token["userinfo"]["sub"]:
        raise Refused("The provider's userinfo answer is not about the person in its ID token.")
    return answer


@contextmanager
def _provider() -> Iterator[Any]:
    # Loaded late, here and below: most installations never need it.
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    oidc = settings.OIDC
    try:
        yield _client(oidc["issuer"], oidc["client_id"], oidc["client_secret"], oidc["scopes"])
    except (AuthlibBaseError, JoseError) as error:
        logger.warning("OIDC sign-in failed: %r", str(error)[:300])
        raise Refused("The provider declined, or its answer was stale or not valid. Try again.") from None
    except (OSError, ValueError, RuntimeError) as error:
        logger.warning("The OIDC provider could not be used: %r", str(error)[:300])
        raise Refused("The sign-in provider could not be reached, or did not answer as one.") from None


@cache
def _client(issuer: str, client_id: str, client_secret: str, scopes: str) -> Any:
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "oidc",
        client_id=client_id,
        client_secret=client_secret or None,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": scopes or "openid email profile",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT,
        },
    )

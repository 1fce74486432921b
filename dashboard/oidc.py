"""Sign-in through an OpenID Connect provider: the code flow with PKCE, and who may then come in."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from tasks.models.access import Person
from tasks.services import people
from tasks.services.tokens import digest

TIMEOUT = 10  # seconds
logger = logging.getLogger(__name__)


class Refused(Exception):
    """Its text is fit to show."""


def enabled() -> bool:
    return bool(settings.OIDC["issuer"])


def begin(request: HttpRequest, callback_url: str) -> HttpResponse:
    with _provider() as provider:
        return provider.authorize_redirect(request, callback_url)


def finish(request: HttpRequest) -> Person:
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        if "id_token" not in token:
            raise Refused("The provider sent no ID token. Its client needs the scope openid.")
        claims = dict(token["userinfo"])
        wanted = ["email", _groups_claim()] if settings.OIDC["roles"] else ["email"]
        if any(claim not in claims for claim in wanted) and provider.server_metadata.get("userinfo_endpoint"):
            more = provider.userinfo(token=token)
            claims = {**more, **claims} if more.get("sub") == claims["sub"] else claims
    return admit(claims)


def admit(claims: Mapping[str, Any]) -> Person:
    """Someone already known, someone added under their verified email address, or a member of a listed group."""
    identity = digest(f"{claims['iss']} {claims['sub']}")
    role = _role(claims.get(_groups_claim()))
    person = people.of_identity(identity) or _invited(claims, identity) or _newcomer(claims, identity, role)
    if not person.user.is_active:
        raise Refused("Your access was revoked. An administrator can restore it.")
    if person.by_group and role is None:
        people.end_sessions(person)
        raise Refused("You are no longer in a group that has access.")
    if person.by_group and role and role != person.role:
        people.change(person, role, person.agents)
    return person


def _invited(claims: Mapping[str, Any], identity: str) -> Person | None:
    verified = claims.get("email_verified") in (True, "true")
    email = str(claims.get("email"))
    person = people.named(email) if verified and "@" in email else None
    if person is None or person.identity is not None:
        return None
    # Names match loosely, but an address that differs in more than the case of ASCII letters is another mailbox.
    if email.encode().lower() != person.user.username.encode().lower():
        return None
    people.bind(person, identity, by_group=False)
    return person


@transaction.atomic
def _newcomer(claims: Mapping[str, Any], identity: str, role: str | None) -> Person:
    name = str(claims.get("email") or claims.get("preferred_username") or claims["sub"])
    if role is None:
        raise Refused(f"The provider knows you as {name}, who has no access here. An administrator can add you.")
    try:
        person = people.add(name, role)
    except ValueError:  # a name alone never makes one person another
        person = people.add(f"{name[:100] if name.isprintable() else 'user'} ({identity[:8]})", role)
    people.bind(person, identity, by_group=True)
    return person


def _role(groups: object) -> str | None:
    """The highest role of these groups, by a setting such as "ops=operator,*=viewer"."""
    member_of = {"*", *map(str, groups if isinstance(groups, list) else [groups] if groups else [])}
    roles = set()
    for entry in filter(str.strip, settings.OIDC["roles"].split(",")):
        group, _, role = (part.strip() for part in entry.rpartition("="))
        if not group or role not in people.ROLES:
            raise Refused("TASKWAKE_OIDC_ROLES must be a list of GROUP=ROLE, with roles viewer, operator or admin.")
        if group in member_of:
            roles.add(role)
    return max(roles, key=people.ROLES.index, default=None)


def _groups_claim() -> str:
    return settings.OIDC["groups_claim"] or "groups"


@contextmanager
def _provider() -> Iterator[Any]:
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

"""API tokens: adding, rotating, revoking and checking them."""

import hashlib
import secrets
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q

from tasks import clock
from tasks.db.sql import among, many
from tasks.eventlog import health, names
from tasks.models.access import Grant, Token
from tasks.queries.access import live_tokens, managed_token
from tasks.queries.agents import as_typed
from tasks.rules.access import ROLES, Principal
from tasks.rules.refusals import FORBIDDEN, INVALID, Refused
from tasks.rules.units import SECOND
from tasks.services import audit
from tasks.services.validation import checked_name, checked_role

MOST_GRACE = 30 * 86_400  # seconds
USE_NOTED_EVERY = 300 * SECOND  # so that reading does not mean writing


@transaction.atomic
def add(
    principal: Principal, name: str, role: str, agents: Iterable[str] | None, request_id: str | None = None
) -> str | None:
    """Returns the secret, or None for a repeat."""
    name, scope = name.strip(), granted_scope(principal, agents)
    if not audit.log_once(principal, "token.add", name, {"role": role, "agents": scope}, request_id):
        return None
    return create_token(name, role, scope)


@transaction.atomic
def rotate(principal: Principal, pk: int, grace_seconds: int = 0, request_id: str | None = None) -> str | None:
    """Make a token with the same rights; the old one works through the grace period. Returns None for a repeat."""
    principal.require("admin")
    token = managed_token(principal, pk, ended_too=True)
    detail = {"token": pk, "grace seconds": grace_seconds}
    if not audit.log_once(principal, "token.rotate", token.name, detail, request_id):
        return None
    revoke_token(managed_token(principal, pk), grace_seconds)  # refuses a token that has ended
    return create_token(token.name, token.role, token.agents)


@transaction.atomic
def revoke(principal: Principal, pk: int) -> bool:
    """Returns False if it had ended already."""
    principal.require("admin")
    token = managed_token(principal, pk, ended_too=True)
    if revoked := live_tokens().filter(pk=pk).update(ends_at=0):
        audit.log(principal, "token.revoke", token.name, {"token": pk})
    return bool(revoked)


def granted_scope(principal: Principal, agents: Iterable[str] | None) -> list[str] | None:
    """The agents of a new token or person, as stored. Nobody can grant more than they have."""
    principal.require("admin")
    if (scope := stored_scope(None if agents is None else map(as_typed, agents))) == []:
        raise Refused("agents: choose at least one, or every agent", INVALID)
    if not principal.reaches(scope):
        raise Refused("You cannot grant access to agents that are outside your own.", FORBIDDEN)
    return scope


def digest(secret: str) -> str:
    """Secrets here are 256 random bits, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def scope_of(grant: Grant) -> frozenset[str] | None:
    return None if grant.agents is None else frozenset(grant.agents)


def stored_scope(agents: Iterable[str] | None) -> list[str] | None:
    current = names.load().current
    return None if agents is None else sorted({current(checked_name(name)) for name in agents})


def token_principal(token: Token) -> Principal:
    return Principal(token.name, token.role, scope_of(token), f"token:{token.pk}")


def principal_of_token(text: str) -> Principal | None:
    return principals_of_tokens([text]).get(text)


def principals_of_tokens(texts: Iterable[str]) -> dict[str, Principal]:
    """Of those that work. In plain SQL, since every push waits for it."""
    digests = {text: digest(text.strip()) for text in texts}
    query = f"SELECT * FROM {Token._meta.db_table} WHERE digest {among()} AND (ends_at IS NULL OR ends_at > %s)"
    live = {token.digest: token for token in Token.objects.raw(query, [many(digests.values()), clock.now()])}
    for token in live.values():
        if token.used_at is None or clock.now() - token.used_at > USE_NOTED_EVERY:
            health.used(token.pk)
    return {text: token_principal(live[digested]) for text, digested in digests.items() if digested in live}


def bearer(header: str) -> str | None:
    """The token in an Authorization header."""
    scheme, _, token = header.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def create_token(name: str, role: str, agents: Iterable[str] | None = None) -> str:
    text = f"tw_{secrets.token_urlsafe(32)}"
    Token.objects.create(
        name=checked_name(name),
        role=checked_role(role, ROLES),
        agents=stored_scope(agents),
        digest=digest(text),
        ending=text[-4:],
        created_at=clock.now(),
    )
    return text


def revoke_token(token: Token, grace_seconds: int = 0) -> None:
    if not 0 <= grace_seconds <= MOST_GRACE:
        raise Refused(f"grace: it must be from 0 to {MOST_GRACE} seconds", INVALID)
    ends_at = clock.now() + grace_seconds * SECOND if grace_seconds else 0  # 0 is past on every server's clock
    Token.objects.filter(Q(ends_at=None) | Q(ends_at__gt=ends_at), pk=token.pk).update(ends_at=ends_at)

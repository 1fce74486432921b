"""The tokens by which programs say who they are."""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from tasks import clock
from tasks.eventlog import health
from tasks.models.access import Grant, Token
from tasks.models.agents import Agent
from tasks.rules.access import ROLES, Principal
from tasks.rules.units import SECOND
from tasks.services import agents as agent_store

MOST_GRACE = 30 * 86_400  # seconds
USE_NOTED_EVERY = 300 * SECOND  # so that reading does not mean writing


def digest(secret: str) -> str:
    """Secrets here are 256 random bits, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def scope_of(grant: Grant) -> frozenset[str] | None:
    return None if grant.agents is None else frozenset(grant.agents)


def stored_scope(agents: Iterable[str] | None) -> list[str] | None:
    return None if agents is None else sorted({agent_store.checked_name(name) for name in agents})


def live_tokens() -> QuerySet[Token]:
    return Token.objects.filter(Q(ends_at=None) | Q(ends_at__gt=clock.now()))


def token_principal(token: Token) -> Principal:
    return Principal(token.name, token.role, scope_of(token), f"token:{token.pk}")


def principal_of_token(text: str) -> Principal | None:
    token = live_tokens().filter(digest=digest(text.strip())).first()
    if token is None:
        return None
    if token.used_at is None or clock.now() - token.used_at > USE_NOTED_EVERY:
        health.used(token.pk)
    return token_principal(token)


def bearer(header: str) -> str | None:
    """The token in an Authorization header."""
    scheme, _, token = header.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def create_token(name: str, role: str, agents: Iterable[str] | None = None) -> str:
    if role not in ROLES:
        raise ValueError(f"role: {role!r} is not one of {', '.join(ROLES)}")
    text = f"tw_{secrets.token_urlsafe(32)}"
    Token.objects.create(
        name=agent_store.checked_name(name),
        role=role,
        agents=stored_scope(agents),
        digest=digest(text),
        ending=text[-4:],
        created_at=clock.now(),
    )
    return text


def tokens_within(principal: Principal) -> list[Token]:
    """The working tokens that this administrator may manage: those that reach no further than they do."""
    return [token for token in live_tokens().order_by("name", "pk") if principal.reaches(token.agents)]


def ingest_tokens(agent: str) -> list[Token]:
    """The working tokens that report for this agent alone."""
    return [token for token in live_tokens().filter(role="ingest").order_by("pk") if token.agents == [agent]]


def revoke_token(token: Token, grace_seconds: int = 0) -> None:
    if not 0 <= grace_seconds <= MOST_GRACE:
        raise ValueError(f"grace: it must be from 0 to {MOST_GRACE} seconds")
    ends_at = clock.now() + grace_seconds * SECOND if grace_seconds else 0  # 0 is past on every server's clock
    Token.objects.filter(Q(ends_at=None) | Q(ends_at__gt=ends_at), pk=token.pk).update(ends_at=ends_at)


@transaction.atomic
def rotate_token(token: Token, grace_seconds: int = 0) -> str:
    """A new token with the same rights. The old one works on through the grace period."""
    revoke_token(token, grace_seconds)
    return create_token(token.name, token.role, token.agents)


@transaction.atomic
def register_agent(name: str, **changes: Any) -> tuple[Agent, str]:
    """Create or change an agent, as `agents.save` does, and give it one more ingest token."""
    return agent_store.save(name, **changes), create_token(name, "ingest", [name])

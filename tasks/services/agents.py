"""The register of agents."""

import re
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from tasks.models.agents import Agent
from tasks.rules.origins import origin_of
from tasks.wire.text import clean

MOST_CANCEL_LIMIT = 30 * 86_400
SETTINGS = (
    "url",
    "grpc_address",
    "watch",
    "subscribe_legacy",
    "model",
    "spend_total",
    "cancel_limit",
    "automatic_references",
    "match_text",
)
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}", re.ASCII)


def checked_name(name: str) -> str:
    if not name.strip():
        raise ValueError("name: it is empty")
    if len(name) > settings.LIMITS.name:
        raise ValueError(f"name: it is longer than the limit of {settings.LIMITS.name} characters")
    if not storable(name):
        raise ValueError("name: it holds a NUL or is not valid Unicode")
    return name


def storable(text: str) -> bool:
    return clean(text) == text


def visible(scope: frozenset[str] | None) -> QuerySet[Agent]:
    agents = Agent.objects.order_by("name")
    return agents if scope is None else agents.filter(name__in=scope)


def named(name: str, scope: frozenset[str] | None = None) -> Agent | None:
    return visible(scope).filter(name=name).first() if storable(name) else None


@transaction.atomic
def save(name: str, **changes: Any) -> Agent:
    """Create the agent if it is new, and set the given fields. `credentials` is encrypted text.

    Credentials were approved for one origin, so any new address drops them unless new ones come with it.
    """
    agent, created = Agent.objects.select_for_update().get_or_create(name=checked_name(name))
    model, matched = agent.model, agent.match_text
    derived_from = (agent.cancel_limit, agent.automatic_references)
    if "url" in changes and agent.url and origin_of(agent.url) != origin_of(changes["url"]):
        agent.credentials = agent.grpc_address = ""
    if changes.get("grpc_address", "") not in ("", agent.grpc_address):
        agent.credentials = ""
    for field, value in changes.items():
        Agent._meta.get_field(field)
        setattr(agent, field, value)
    _check(agent)
    agent.save()
    if not created and derived_from != (agent.cancel_limit, agent.automatic_references):
        from tasks.derived import derive

        derive.mark_agent(agent)
    if not created and agent.match_text != matched:
        from tasks.derived.passages import matching

        matching.mark_agent(agent)
    if not created and agent.model not in ("", model):
        from tasks.services import prices

        transaction.on_commit(lambda: prices.price_agent(agent))
    return agent


def differences(before: Agent | None, after: Agent) -> dict[str, object]:
    """What changed, with no secret in it."""
    before = before or Agent()
    changed = {field: getattr(after, field) for field in SETTINGS if getattr(before, field) != getattr(after, field)}
    if "url" in changed:
        changed["url"] = after.url.partition("?")[0]
    if before.credentials != after.credentials:
        changed["credentials"] = "set" if after.credentials else "removed"
    return changed


def _check(agent: Agent) -> None:
    if agent.url:
        _check_url(agent.url)
    elif agent.watch:
        raise ValueError("watch: it needs the agent's URL")
    if agent.grpc_address and not agent.url:
        raise ValueError("gRPC address: it needs the agent's URL, where its card is found")
    if agent.grpc_address and not _HOST_AND_PORT.fullmatch(agent.grpc_address):
        raise ValueError("gRPC address: it must be HOST:PORT")
    if not 1 <= agent.cancel_limit <= MOST_CANCEL_LIMIT:
        raise ValueError(f"cancel limit: it must be from 1 to {MOST_CANCEL_LIMIT} seconds")
    for label, text in (("model", agent.model), ("spend total", agent.spend_total)):
        if len(text) > settings.LIMITS.name or not storable(text):
            raise ValueError(f"{label}: it must be plain text of at most {settings.LIMITS.name} characters")
    if agent.spend_total and "" in agent.spend_total.split("."):
        raise ValueError("spend total: it must be a dotted path, such as usage.cost")


def _check_url(url: str) -> None:
    if origin_of(url) is None:
        raise ValueError("url: it must start with http:// or https:// and name a host; a port is a number up to 65535")
    if "@" in urlsplit(url).netloc:
        raise ValueError("url: it holds a user name or password; give credentials apart, so that they are encrypted")
    if not url.isprintable() or " " in url:
        raise ValueError("url: it holds a space or a control character")

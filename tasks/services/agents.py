"""Adding agents and changing their settings."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction

from tasks.db.locks import serialized
from tasks.derived import derive
from tasks.derived.passages import matching
from tasks.eventlog import names
from tasks.models.agents import Agent
from tasks.models.health import Refusal
from tasks.queries.access import ingest_tokens
from tasks.queries.agents import agent_named, as_typed, named
from tasks.rules.access import Principal
from tasks.rules.origins import origin_of
from tasks.rules.refusals import INVALID, Refused
from tasks.services import audit, credentials, prices, tokens
from tasks.services.validation import checked_name
from tasks.wire.text import clean

MOST_STALL_LIMIT = 365 * 86_400
MOST_CANCEL_LIMIT = 30 * 86_400
SETTINGS = (
    "url",
    "grpc_address",
    "watch",
    "subscribe_legacy",
    "model",
    "spend_total",
    "caller_path",
    "cancel_limit",
    "stall_limit",
    "automatic_references",
    "match_text",
)
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}", re.ASCII)


class Saved(NamedTuple):
    agent: Agent
    repeat: bool = False  # it was so already
    token: str | None = None  # a new ingest token
    created: bool = False
    dropped_credentials: bool = False  # because the address changed
    earlier_tokens: int = 0


@serialized("agents")
def add(principal: Principal, name: str, **fields: Any) -> Saved:
    """Register a new agent and make its ingest token. `fields` are as for `save`."""
    principal.require("admin")
    name, fields = as_typed(name), _trimmed(fields)
    if not principal.covers(name):
        raise Refused("Your access is limited to some agents, and this name is not one of them.", INVALID)
    if (known := named(name)) and not known.retired:
        if _differences(known, Agent(name=name, **fields)):
            raise name_taken()
        return Saved(known, repeat=True)
    agent = save(name, retired=False, **fields)
    audit.log(principal, "agent.add", name, _differences(None, agent))
    return Saved(agent, token=tokens.create_token(name, "ingest", [name]), created=True)


def name_taken() -> Refused:
    return Refused("There is an agent of this name. Change it, or get a token, on its own page.", INVALID)


@serialized("agents")
def change(principal: Principal, name: str, **fields: Any) -> Saved:
    principal.require("admin")
    if (before := agent_named(principal.agents, name)).retired:
        raise Refused("This agent is retired. Add it again to bring it back.")
    agent = save(name, **_trimmed(fields))
    if changed := _differences(before, agent):
        audit.log(principal, "agent.change", name, changed)
    return Saved(agent, repeat=not changed, dropped_credentials=_dropped_credentials(before, agent, fields))


@serialized("agents")
def add_or_change(principal: Principal, name: str, revoke_tokens: bool, **fields: Any) -> Saved:
    """What `agent add` does: it makes one more ingest token each time."""
    principal.require("admin", every_agent=True)
    name, fields = as_typed(name), _trimmed(fields)
    before, earlier = named(name), ingest_tokens(name)
    agent = save(name, retired=False, **fields)
    for old in earlier if revoke_tokens else ():
        tokens.revoke_token(old)
    detail = _differences(before, agent) | {"tokens revoked": len(earlier) if revoke_tokens else 0}
    audit.log(principal, "agent.change" if before and not before.retired else "agent.add", name, detail)
    token = tokens.create_token(name, "ingest", [name])
    return Saved(agent, False, token, before is None, _dropped_credentials(before, agent, fields), len(earlier))


def start_test(principal: Principal, name: str, request_id: str | None = None) -> bool:
    """Allow and log a connection test, which the caller then runs. Returns False for a repeat."""
    principal.require("operator")
    return audit.log_once(principal, "agent.test", agent_named(principal.agents, name).name, {}, request_id)


@transaction.atomic
def clear_refusals(principal: Principal, name: str) -> bool:
    """Forget which of its events were refused. Returns False if none were noted."""
    principal.require("operator")
    cleared, _ = Refusal.objects.filter(agent=agent_named(principal.agents, name)).delete()
    if cleared:
        audit.log(principal, "agent.clear_refusals", name)
    return bool(cleared)


@transaction.atomic
def save(name: str, **changes: Any) -> Agent:
    """Create the agent if it is new, and set the given fields. `credentials` is encrypted text.

    Credentials were approved for one origin, so any new address drops them unless new ones come with it.
    """
    agent, created = Agent.objects.select_for_update(no_key=True).get_or_create(name=checked_name(name))
    if created and (current := names.load().current(name)) != name:
        raise Refused(f"name: it is a former name of {current}, and still means that agent", INVALID)
    model, matched, caller_path = agent.model, agent.match_text, agent.caller_path
    derived_from = (agent.cancel_limit, agent.stall_limit, agent.automatic_references)
    if "url" in changes and agent.url and origin_of(agent.url) != origin_of(changes["url"]):
        agent.credentials = agent.grpc_address = ""
    if changes.get("grpc_address", "") not in ("", agent.grpc_address):
        agent.credentials = ""
    for field, value in changes.items():
        Agent._meta.get_field(field)
        setattr(agent, field, value)
    _check(agent)
    agent.save()
    if not created and derived_from != (agent.cancel_limit, agent.stall_limit, agent.automatic_references):
        derive.mark_agent(agent)
    if not created and agent.match_text != matched:
        matching.mark_agent(agent)
    if not created and agent.caller_path != caller_path:
        matching.fold_again(agent)
    if not created and agent.model not in ("", model):
        transaction.on_commit(lambda: prices.price_agent(agent))
    return agent


def _trimmed(fields: dict[str, Any]) -> dict[str, Any]:
    return {field: value.strip() if isinstance(value, str) else value for field, value in fields.items()}


def _differences(before: Agent | None, after: Agent) -> dict[str, object]:
    """What changed, with no secret in it."""
    before = before or Agent()
    changed = {field: getattr(after, field) for field in SETTINGS if getattr(before, field) != getattr(after, field)}
    changed |= {field: f"{changed[field]} s" for field in ("cancel_limit", "stall_limit") if field in changed}
    if "url" in changed:
        changed["url"] = after.address
    if not credentials.same(before.credentials, after.credentials):
        changed["credentials"] = "set" if after.credentials else "removed"
    return changed


def _dropped_credentials(before: Agent | None, after: Agent, fields: dict[str, Any]) -> bool:
    return bool(before and before.credentials and not after.credentials and "credentials" not in fields)


def _check(agent: Agent) -> None:
    if agent.url:
        _check_url(agent.url)
    elif agent.watch:
        raise Refused("watch: it needs the agent's URL", INVALID)
    if agent.grpc_address and not agent.url:
        raise Refused("gRPC address: it needs the agent's URL, where its card is found", INVALID)
    if agent.grpc_address and not _HOST_AND_PORT.fullmatch(agent.grpc_address):
        raise Refused("gRPC address: it must be HOST:PORT", INVALID)
    if not 1 <= agent.cancel_limit <= MOST_CANCEL_LIMIT:
        raise Refused(f"cancel limit: it must be from 1 to {MOST_CANCEL_LIMIT} seconds", INVALID)
    if not 1 <= agent.stall_limit <= MOST_STALL_LIMIT:
        raise Refused(f"stall limit: it must be from 1 to {MOST_STALL_LIMIT} seconds", INVALID)
    for label, text in (("model", agent.model), ("spend total", agent.spend_total), ("caller path", agent.caller_path)):
        if len(text) > settings.LIMITS.name or clean(text) != text:
            raise Refused(f"{label}: it must be plain text of at most {settings.LIMITS.name} characters", INVALID)
    if agent.spend_total and "" in agent.spend_total.split("."):
        raise Refused("spend total: it must be a dotted path, such as usage.cost", INVALID)
    if agent.caller_path and "" in agent.caller_path.split("."):
        raise Refused("caller path: it must be a dotted path, such as user.email", INVALID)


def _check_url(url: str) -> None:
    if origin_of(url) is None:
        raise Refused(
            "url: it must start with http:// or https:// and name a host; a port is a number up to 65535", INVALID
        )
    if "@" in urlsplit(url).netloc:
        raise Refused(
            "url: it holds a user name or password; give credentials apart, so that they are encrypted", INVALID
        )
    if not url.isprintable() or " " in url:
        raise Refused("url: it holds a space or a control character", INVALID)

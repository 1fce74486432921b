"""Where alerts go, and the limits that raise them. A destination's URL is a secret, so no error repeats it."""

import base64
import logging
import re
import secrets
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tasks.clock import now
from tasks.db.locks import serialized
from tasks.models.alerts import TEST, Alert, Delivery, Destination, Kind, Limit
from tasks.queries.agents import agent_named
from tasks.queries.alerts import destination
from tasks.queries.audit import limits_with_units
from tasks.rules.access import Principal
from tasks.rules.origins import origin_of
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import UNIT, Money
from tasks.services import alerts, audit, credentials
from tasks.services.validation import checked_name
from tasks.wire.text import clean

LONGEST_NAME, LONGEST_URL = 100, 2_000
MOST_AMOUNT = 1_000_000_000
LEAST_SILENCE, MOST_SILENCE = 5, 31_000_000  # seconds


def add_destination(
    principal: Principal, name: str, webhook: bool, url: str, kinds: list[str], base_url: str
) -> tuple[Destination, str | None]:
    """Returns it with its signing key, which is not shown again: empty for Apprise, and None for a repeat."""
    principal.require("admin", every_agent=True)
    name, url = name.strip(), url.strip()
    _check_destination(name, webhook, url, kinds)
    kinds = [kind for kind in Kind.values if kind in kinds]
    key = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode() if webhook else ""
    given = {"webhook": webhook, "secrets": credentials.seal(f"{key} {url}"), "kinds": kinds, "base_url": base_url}
    with serialized("alerts"):
        stored, created = Destination.objects.get_or_create(name=name, defaults=given)
        if created:
            audit.log(principal, "alerts.destination.add", name, ", ".join(kinds))
            return stored, key
    with suppress(credentials.Unreadable):
        if (stored.webhook, stored.kinds, address(stored)[0]) == (webhook, kinds, url):
            return stored, None
    raise Refused("A destination has that name already.", INVALID)


@serialized("alerts")
def remove_destination(principal: Principal, pk: int) -> bool:
    """Returns False if there is no such destination."""
    principal.require("admin", every_agent=True)
    if found := Destination.objects.filter(pk=pk).first():
        audit.log(principal, "alerts.destination.remove", found.name)
        found.deliveries.update(removed_name=found.name)
        found.deliveries.filter(due_at__isnull=False).update(due_at=None)
        found.delete()
    return found is not None


@serialized("alerts")
def send_test(principal: Principal, pk: int, request_id: str | None = None) -> bool:
    """Queue a test alert. Returns False for a repeat."""
    principal.require("admin", every_agent=True)
    to = destination(pk)
    if not audit.log_once(principal, "alerts.test", to.name, {"destination": pk}, request_id):
        return False
    text = f"{principal.name} asked for this test. Nothing is wrong."
    alert = Alert.objects.create(incident=uuid.uuid4().hex, kind=TEST, title="Test alert", text=text, at=now())
    Delivery.objects.create(alert=alert, destination=to, due_at=now())
    alerts.wakeup.wake_on_commit()
    return True


@serialized("alerts")
def set_limit(
    principal: Principal,
    agent: str | None,
    currency: str,
    spend: Money | None = None,
    burn: Money | None = None,
    silence: int | None = None,
) -> bool:
    """Set the limits of an agent, or with None of all. No figure at all removes them. Returns False for a repeat."""
    principal.require("admin", every_agent=True)
    _check_limit(currency, spend, burn, silence)
    owner = None if agent is None else agent_named(principal.agents, agent)
    stored = Limit.objects.filter(agent=owner)
    figures = {"currency": currency.upper(), "spend": spend, "burn": burn, "silence": silence}
    wanted = [] if spend is burn is silence is None else [figures]
    if list(stored.values(*figures)) == wanted:
        return False
    stored.delete()
    if wanted:
        Limit.objects.create(agent=owner, **figures)
    audit.log(principal, "alerts.limit", agent or "all agents", limits_with_units(figures))
    return True


@serialized("alerts")
def change_limit(principal: Principal, agent: str | None, currency: str, changes: Mapping[str, Any]) -> bool:
    """Set some figures, and leave the others as they are. `currency` is the one that amounts were entered in."""
    principal.require("admin", every_agent=True)
    owner = None if agent is None else agent_named(principal.agents, agent)
    stored = Limit.objects.filter(agent=owner).values("currency", "spend", "burn", "silence").first()
    figures: dict[str, Any] = {"currency": currency, **(stored or {}), **changes}
    if figures["currency"].upper() != currency.upper() and {"spend", "burn"} & changes.keys():
        raise Refused(f"These limits are in {figures['currency']}, not {currency}. Open them again.", INVALID)
    return set_limit(principal, agent, **figures)


def address(destination: Destination) -> tuple[str, str]:
    """Its URL and its signing key."""
    key, _, url = credentials.unseal(destination.secrets).partition(" ")
    return url, key


def apprise_for(url: str) -> Any:
    import apprise  # It is slow to load.

    logging.getLogger("apprise").disabled = True  # It logs URLs.
    return apprise.Apprise(url)


def _check_destination(name: str, webhook: bool, url: str, kinds: list[str]) -> None:
    if len(checked_name(name)) > LONGEST_NAME:
        raise Refused(f"name: it is longer than the limit of {LONGEST_NAME} characters", INVALID)
    if not kinds or not set(kinds) <= set(Kind.values):
        raise Refused(f"kinds: give one or more of {', '.join(Kind.values)}", INVALID)
    if len(url) > LONGEST_URL or clean(url) != url:
        raise Refused(f"url: it must be plain text of at most {LONGEST_URL:,} characters", INVALID)
    if webhook and origin_of(url) is None:
        raise Refused("A webhook's URL starts with https:// or http:// and names a host.", INVALID)
    if not webhook and len(apprise_for(url)) != 1:
        raise Refused("Apprise cannot read that as one URL. It looks like slack://… or mailto://….", INVALID)


def _check_limit(currency: str, spend: Money | None, burn: Money | None, silence: int | None) -> None:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]{1,11}", currency):
        raise Refused("currency: it must be a code of 2 to 12 letters and digits, such as USD", INVALID)
    if not all(0 <= (amount or 0) <= MOST_AMOUNT * UNIT for amount in (spend, burn)):
        raise Refused(f"A limit on spend must be from 0 to {MOST_AMOUNT:,}.", INVALID)
    if silence is not None and not LEAST_SILENCE <= silence <= MOST_SILENCE:
        raise Refused(f"silence: it must be from {LEAST_SILENCE} to {MOST_SILENCE:,} seconds", INVALID)

"""Setting, enforcing and removing budgets. A workflow may reach any agent, so this takes an administrator of all."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from tasks.db.locks import serialized
from tasks.models.budgets import Budget
from tasks.queries import agents, budget_preview
from tasks.queries.visibility import can_see
from tasks.rules.access import Principal, Scope
from tasks.rules.budgets import MINUTE, SPEND, TIME, Terms, limit_text
from tasks.rules.digests import digest
from tasks.rules.lookalikes import did_you_mean
from tasks.rules.refusals import INVALID, NOT_FOUND, Refused
from tasks.rules.units import UNIT, money_text
from tasks.services import audit
from tasks.services.validation import check_seen, checked_name, checked_text
from tasks.wire.text import clean

LONGEST_NAME = 100
MOST_AMOUNT = 1_000_000_000
MOST_MINUTES = 366 * 24 * 60
FIELDS = ("amount", "currency", "minutes", "agent", "type")

Entered = Mapping[str, str]  # some of FIELDS, as typed. One that is left out stays as it is; an empty one is cleared.


class Proposal(NamedTuple):
    """A budget as it would be once saved, and what it would have done."""

    name: str
    terms: Terms
    stored: Budget | None
    past: budget_preview.Preview
    notes: list[str]  # what looks like a mistake, and is allowed
    seen: str


def read_name(text: str) -> str:
    name = checked_text(text, "name", LONGEST_NAME)
    if not name.isprintable():
        raise Refused("name: it must be one line of plain text", INVALID)
    return name


def read_field(field: str, text: str) -> Any:
    """The value for `Terms`. Raises Refused, with a text that begins with the field's name."""
    return _READERS[field](text.strip())


def entered(terms: Terms) -> dict[str, str]:
    """The terms as someone would type them."""
    amount = "" if terms.amount is None else money_text(terms.amount)
    minutes = "" if terms.duration is None else money_text(terms.duration * UNIT // MINUTE)
    return {"amount": amount, "currency": terms.currency, "minutes": minutes, "agent": terms.agent, "type": terms.type}


def limits_text(terms: Terms) -> str:
    given = ((SPEND, terms.amount), (TIME, terms.duration))
    return " or ".join(limit_text(terms, limit) for limit, figure in given if figure is not None)


def describe(terms: Terms) -> str:
    """Such as "5 USD or 30 minutes, for each workflow of agent 'planner'"."""
    of = " and ".join(f"{what} {name!r}" for what, name in (("agent", terms.agent), ("type", terms.type)) if name)
    return f"{limits_text(terms)}, for {f'each workflow of {of}' if of else 'every workflow'}"


def find(name: str) -> Budget | None:
    return Budget.objects.filter(name=clean(name).strip()).first()


def get(name: str, scope: Scope = None) -> Budget:
    if (budget := find(name)) and can_see(scope, budget.agent or None):
        return budget
    raise Refused(f"No budget is named {name.strip()[:LONGEST_NAME]!r}.", NOT_FOUND)


def seen_of(budget: Budget | None) -> str:
    return digest([*budget.terms, budget.enforced] if budget else [])


def preview(principal: Principal, name: str, given: Entered) -> Proposal:
    """Nothing is stored."""
    principal.require("admin", every_agent=True)
    stored = find(name := read_name(name))
    terms = _terms(stored, given)
    past = budget_preview.preview(terms, stored)
    return Proposal(name, terms, stored, past, notes(terms), seen_of(stored))


def notes(terms: Terms) -> list[str]:
    if not terms.type or budget_preview.has_tasks(terms):
        return []
    whose = f" of agent {terms.agent!r}" if terms.agent else ""
    return [f"No task{whose} has the type {terms.type!r} so far.{did_you_mean(terms.type, budget_preview.types())}"]


@serialized("budgets")
def save(
    principal: Principal, name: str, given: Entered, enforce: bool | None = None, seen: str | None = None
) -> tuple[Budget, bool]:
    """Returns the budget, and False for a repeat. Without `enforce`, a new one observes and another stays as it is."""
    principal.require("admin", every_agent=True)
    stored = find(name := read_name(name))
    terms, was_enforced = _terms(stored, given), bool(stored and stored.enforced)
    enforced = was_enforced if enforce is None else enforce
    if stored and (stored.terms, was_enforced) == (terms, enforced):
        return stored, False
    check_seen(seen, seen_of(stored), f"The budget {name!r} has changed since you looked.")

    action, detail = "budget.set", f"{describe(terms)}; {_mode(enforced)}"
    if stored and stored.terms == terms:
        action = "budget.enforce" if enforced else "budget.observe"
    elif stored:
        detail += f". Before: {describe(stored.terms)}; {_mode(was_enforced)}"
    budget = stored or Budget(name=name)
    for field, value in (terms._asdict() | {"enforced": enforced, "by": principal.name}).items():
        setattr(budget, field, value)
    budget.save()
    audit.log(principal, action, name, detail)
    return budget, True


@serialized("budgets")
def set_enforced(principal: Principal, name: str, enforce: bool, seen: str | None = None) -> bool:
    """Returns False for a repeat."""
    principal.require("admin", every_agent=True)
    return save(principal, get(name).name, {}, enforce, seen)[1]


@serialized("budgets")
def remove(principal: Principal, name: str, seen: str | None = None) -> bool:
    """Returns False if there is no such budget. The record of what it did stays with the workflows."""
    principal.require("admin", every_agent=True)
    if (budget := find(name)) is None:
        return False
    check_seen(seen, seen_of(budget), f"The budget {budget.name!r} has changed since you looked.")
    audit.log(principal, "budget.remove", budget.name, f"{describe(budget.terms)}; {_mode(budget.enforced)}")
    budget.delete()
    return True


def _terms(stored: Budget | None, given: Entered) -> Terms:
    changes = {"duration" if field == "minutes" else field: read_field(field, text) for field, text in given.items()}
    terms = (stored.terms if stored else Terms())._replace(**changes)
    if terms.amount is None and terms.duration is None:
        raise Refused("A budget needs an amount, a number of minutes, or both.", INVALID)
    return terms


def _mode(enforced: bool) -> str:
    return "enforced" if enforced else "observing"


def _positive(field: str, text: str, most: int, unit: int, example: str) -> int | None:
    if not text:
        return None
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise Refused(f"{field}: it must be a number, such as {example}", INVALID) from None
    if not number.is_finite() or not 0 < number <= most:
        raise Refused(f"{field}: it must be more than 0 and at most {most:,}", INVALID)
    if not (scaled := round(number * unit)):
        raise Refused(f"{field}: it is too small to be kept", INVALID)
    return scaled


def _currency(text: str) -> str:
    if text and not re.fullmatch("[A-Za-z][A-Za-z0-9]{1,11}", text):
        raise Refused("currency: it must be a code of 2 to 12 letters and digits, such as USD", INVALID)
    return text.upper() or "USD"


def _agent(text: str) -> str:
    if text and not agents.named(checked_name(text, "agent")):
        raise Refused(f"agent: no agent is named {text!r}.{did_you_mean(text, agents.names(None, 1_000))}", INVALID)
    return text


_READERS: dict[str, Callable[[str], Any]] = {
    "amount": lambda text: _positive("amount", text.removeprefix("$") or text, MOST_AMOUNT, UNIT, "2.50"),
    "currency": _currency,
    "minutes": lambda text: _positive("minutes", text, MOST_MINUTES, MINUTE, "30"),
    "agent": _agent,
    "type": lambda text: text and checked_name(text, "type"),
}

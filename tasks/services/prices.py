"""Setting the operator's own prices, pricing earlier tokens that had none, and correcting past charges."""

from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import NamedTuple
from uuid import uuid4

from django.conf import settings
from django.db import transaction

from tasks import clock
from tasks.db.locks import serialized
from tasks.eventlog import repricing, turns
from tasks.eventlog.pricing import PriceList, may_be
from tasks.eventlog.record import Batch, decision_event, record
from tasks.eventlog.repricing import Change, Edit, Repriced
from tasks.models.agents import Agent
from tasks.models.prices import PriceRow
from tasks.queries.prices import RATES, Priceable, own_prices, priced_since, rate_texts, without_price
from tasks.rules.access import Principal
from tasks.rules.digests import digest
from tasks.rules.events import Decision, Event
from tasks.rules.prices import CORRECTION, Price
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import ALWAYS, Money, Time, rfc3339, to_money, to_time
from tasks.services import audit
from tasks.services.validation import check_seen, checked_reason
from tasks.wire.text import clean

MOST_RATE = 1_000_000  # USD for a million tokens
MOST_PREVIEWED = 1_000  # tasks


class Preview(NamedTuple):
    current: Price | None  # for new tokens, where no provider is named
    proposed: Price | None
    setting: Change  # what setting the proposed price does at once, to tokens that have none
    correcting: Change  # what a correction would do after that
    unexamined: int  # older tasks that may change too
    seen: str


def read_model(text: str) -> str:
    model = text.strip().lower()
    if not model or len(model) > settings.LIMITS.name or clean(model) != model:
        raise Refused(f"it must be a name of 1 to {settings.LIMITS.name} characters", INVALID)
    return model


def read_rate(text: str) -> Money:
    try:
        rate = Decimal(text.strip().removeprefix("$"))
    except InvalidOperation:
        raise Refused("it must be a number, such as 2.50", INVALID) from None
    if not rate.is_finite() or not 0 <= rate <= MOST_RATE:
        raise Refused(f"it must be from 0 to {MOST_RATE:,} USD for a million tokens", INVALID)
    if rate and not to_money(rate):
        raise Refused("it is too small: prices are kept to nine decimal places", INVALID)
    return to_money(rate)


def read_since(text: str) -> Time:
    try:
        moment = datetime.fromisoformat(text.strip())
        return to_time(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))
    except (ValueError, OverflowError):
        raise Refused("it must be a date or a time, such as 2026-03-02 or 2026-03-02T10:50Z", INVALID) from None


def preview(principal: Principal, model: str, since: Time | None = None, **rates: Money | None) -> Preview:
    """What a price would change, or with no rates, what a correction would. Nothing is stored."""
    principal.require("admin", every_agent=True)
    model, now, seen = read_model(model), clock.now(), _seen()
    proposed = PriceRow(model=model, **rates) if any(rate is not None for rate in rates.values()) else None
    if proposed and None in (proposed.input, proposed.output):
        raise Refused("A price needs both an input and an output rate.", INVALID)
    prices = PriceList(proposed)
    unpriced = _to_complete(without_price(), prices) if proposed else []
    past = _to_correct(model, since)
    first = prices.complete if proposed else None
    return Preview(
        PriceList().find(model, now),
        prices.find(model, now) if proposed else None,
        repricing.try_out(unpriced[-MOST_PREVIEWED:], prices.complete),
        repricing.try_out(past[-MOST_PREVIEWED:], partial(_correct, prices, model, since), first),
        len({*unpriced[:-MOST_PREVIEWED], *past[:-MOST_PREVIEWED]}),
        seen,
    )


def set_price(principal: Principal, model: str, **rates: Money | None) -> int | None:
    """Returns how many tasks were priced by it, or None for a repeat. Tokens that had a price keep it."""
    principal.require("admin", every_agent=True)
    model, rates = read_model(model), dict.fromkeys(RATES) | rates
    with serialized("prices"):
        if not (repeat := PriceRow.objects.filter(model=model, **rates).exists()):
            price, _ = PriceRow.objects.update_or_create(model=model, defaults=rates | {"set_at": clock.now()})
            audit.log(principal, "price.set", model, _logged(price))
    priced = _price(without_price())  # On a repeat too: the first call may have been cut short.
    return None if repeat and not priced else priced


def correct_price(
    principal: Principal, model: str, reason: str, since: Time | None = None, seen: str | None = None
) -> Change:
    """Price a model's past tokens again, at the prices that are set now. A repeat changes no task."""
    principal.require("admin", every_agent=True)
    model, reason = read_model(model), checked_reason(reason)
    with serialized("prices"):
        check_seen(seen, _seen(), "Your prices have changed since you looked.")
        edit: Edit = partial(_correct, prices := PriceList(), model, since)
    change, job = Change(), turns.Turns()
    for group in turns.groups(_to_correct(model, since)):
        with job.take(), serialized("prices"):
            if not (repriced := repricing.apply(group, edit)):
                continue
            record(Batch([_decision(task, model, principal.name, reason) for task in repriced]))
            if not change.tasks:  # With the first changes, so that a correction that is cut short is on record.
                price = prices.find(model, clock.now())
                detail = {"reason": reason, **({} if since is None else {"since": rfc3339(since)})}
                audit.log(principal, "price.correct", model, {**detail, **(_logged(price) if price else {})})
        change = change.plus(repriced)
    return change


@transaction.atomic
def remove_price(principal: Principal, model: str) -> bool:
    """Returns False if there was no such price."""
    principal.require("admin", every_agent=True)
    removed, _ = PriceRow.objects.filter(model=(model := clean(model).strip().lower())).delete()
    if removed:
        audit.log(principal, "price.remove", model)
    return bool(removed)


def _logged(price: object) -> dict[str, str]:
    return rate_texts(price) | {"unit": "USD per million tokens"}


def price_agent(agent: Agent) -> None:
    """For when an agent has been given a default model."""
    _price([rows.filter(task__agent=agent) for rows in without_price()])


def _price(tables: list[Priceable]) -> int:
    prices = PriceList()
    priced, job = 0, turns.Turns()
    for group in turns.groups(_to_complete(tables, prices)):
        with job.take(), serialized("prices"):
            priced += len(repricing.apply(group, prices.complete))
    return priced


def _to_complete(tables: list[Priceable], prices: PriceList) -> list[int]:
    now, pks = clock.now(), set[int]()
    for rows in tables:
        models = rows.values_list("model", flat=True).distinct()
        named = [model for model in models if model and prices.may_price(model, now)]
        # A call that named no model may have a default one, or a span that names it.
        pks.update(rows.filter(model__among=["", *named]).values_list("task", flat=True))
    return sorted(pks)


def _to_correct(model: str, since: Time | None) -> list[int]:
    now, pks = clock.now(), set[int]()
    for rows in priced_since(ALWAYS if since is None else since):
        kinds = rows.values_list("model", "priced_as").distinct()
        found = [kind for kind in kinds if not any(kind) or may_be(model, *kind, now)]
        rows = rows.filter(model__among={named for named, _ in found}, priced_as__among={name for _, name in found})
        pks.update(rows.values_list("task", flat=True).distinct())
    return sorted(pks)


def _correct(prices: PriceList, model: str, since: Time | None, event: Event, default_model: str) -> bool:
    assert event.at is not None
    return (since is None or event.at >= since) and prices.correct(event, default_model, model)


def _decision(task: Repriced, model: str, by: str, reason: str) -> Event:
    value = f"corrected, from {task.before} to {task.after}"
    decision = Decision(CORRECTION, model, value, by, reason, {"about": model})
    return decision_event(task.agent, task.id, decision, f"{CORRECTION}:{uuid4()}")


def _seen() -> str:
    return digest([(price.model, rate_texts(price)) for price in own_prices()])

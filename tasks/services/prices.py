"""Setting the operator's own prices, and pricing earlier tokens that had none."""

from collections.abc import Collection, Iterator
from decimal import Decimal, InvalidOperation

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from tasks import clock
from tasks.db.locks import serialized
from tasks.db.sql import Columns
from tasks.eventlog import log
from tasks.eventlog.pricing import PriceList
from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.models.log import EventRow, TaskRow
from tasks.models.prices import PriceRow
from tasks.queries.prices import RATES, rate_texts, unpriced_charges
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import Money, to_money
from tasks.services import audit
from tasks.services.rebuild import refold
from tasks.wire.text import clean

MOST_RATE = 1_000_000  # USD for a million tokens

_TERMS = Columns(EventRow, "id terms")
_SLICE = 50  # tasks to a transaction, so that a running server gets its turn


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


def set_price(principal: Principal, model: str, **rates: Money | None) -> int | None:
    """Returns how many tasks were priced by it, or None for a repeat. Tokens that had a price keep it."""
    principal.require("admin", every_agent=True)
    model, rates = read_model(model), dict.fromkeys(RATES) | rates
    with serialized("prices"):
        if not (repeat := PriceRow.objects.filter(model=model, **rates).exists()):
            price, _ = PriceRow.objects.update_or_create(model=model, defaults=rates | {"set_at": clock.now()})
            audit.log(principal, "price.set", model, rate_texts(price))
    priced = _price(unpriced_charges())  # On a repeat too: the first call may have been cut short.
    return None if repeat and not priced else priced


@transaction.atomic
def remove_price(principal: Principal, model: str) -> bool:
    """Returns False if there was no such price."""
    principal.require("admin", every_agent=True)
    removed, _ = PriceRow.objects.filter(model=(model := clean(model).strip().lower())).delete()
    if removed:
        audit.log(principal, "price.remove", model)
    return bool(removed)


def price_agent(agent: Agent) -> None:
    """For when an agent has been given a default model."""
    _price(unpriced_charges().filter(task__agent=agent))


def _price(charges: QuerySet[ChargeRow]) -> int:
    prices, now = PriceList(), clock.now()
    named = [model for model in charges.values_list("model", flat=True).distinct() if model and prices.find(model, now)]
    # A call that named no model may have a default one, or a span that names it.
    pks = sorted(set(charges.filter(model__among=["", *named]).values_list("task", flat=True)))
    priced = 0
    for start in range(0, len(pks), _SLICE):
        with transaction.atomic():
            changes = list(_new_terms(pks[start : start + _SLICE], prices))
            _TERMS.update([(pk, terms) for _, pk, terms in changes])
            refold(tasks := {task for task, _, _ in changes})
        priced += len(tasks)
    return priced


def _new_terms(pks: Collection[int], prices: PriceList) -> Iterator[tuple[int, int, str]]:
    for task, agent, default in TaskRow.objects.filter(pk__among=pks).values_list("pk", "agent__name", "agent__model"):
        rows = EventRow.objects.filter(task=task).values_list("pk", "at", "source", "raw", "terms")
        for pk, at, source, raw, terms in rows.iterator(200):
            event = log.restore(agent, at, source, raw, terms)
            if prices.complete(event, default):
                yield task, pk, msgspec.json.encode(event.terms).decode()

"""Operators' prices, the tokens that have none, and pricing those once there is one."""

from collections.abc import Collection, Iterator
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import Count, F, FloatField, Max, QuerySet, Sum, TextField, Value
from django.db.models.functions import Cast, Coalesce, NullIf

from tasks import clock
from tasks.db.sql import Columns
from tasks.eventlog import log
from tasks.eventlog.pricing import PriceList
from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.models.log import EventRow, TaskRow
from tasks.models.prices import PriceRow
from tasks.rules.access import Principal
from tasks.rules.meters import BY_TOTAL
from tasks.rules.units import Money, Time, money_text, to_money
from tasks.services import audit
from tasks.services.rebuild import refold
from tasks.wire.text import clean

MOST_RATE = 1_000_000  # USD for a million tokens

_TERMS = Columns(EventRow, "id terms")
_SLICE = 50  # tasks to a transaction, so that a running server gets its turn
_TOKENS = Sum(Cast("unpriced", FloatField()))  # An integer sum could overflow.


class Unpriced(NamedTuple):
    agent: str
    model: str  # as the agent named it, else its default model, else ""
    tasks: int
    tokens: int
    last_at: Time


def read_model(text: str) -> str:
    model = text.strip().lower()
    if not model or len(model) > settings.LIMITS.name or clean(model) != model:
        raise ValueError(f"it must be a name of 1 to {settings.LIMITS.name} characters")
    return model


def read_rate(text: str) -> Money:
    try:
        rate = Decimal(text.strip().removeprefix("$"))
    except InvalidOperation:
        raise ValueError("it must be a number, such as 2.50") from None
    if not rate.is_finite() or not 0 <= rate <= MOST_RATE:
        raise ValueError(f"it must be from 0 to {MOST_RATE:,} USD for a million tokens")
    if rate and not to_money(rate):
        raise ValueError("it is too small: prices are kept to nine decimal places")
    return to_money(rate)


def own_prices() -> list[PriceRow]:
    return list(PriceRow.objects.order_by("model"))


def set_price(by: Principal, model: str, **rates: Money | None) -> int:
    """Returns how many tasks were priced by it. Tokens that had a price keep it."""
    with transaction.atomic():
        fields = {"cache_read": None, "cache_write": None, **rates, "set_at": clock.now()}
        PriceRow.objects.update_or_create(model=model, defaults=fields)
        audit.log(by, "price.set", model, {kind: money_text(rate) for kind, rate in rates.items() if rate is not None})
    return _price(_unpriced())


@transaction.atomic
def remove_price(by: Principal, model: str) -> bool:
    removed, _ = PriceRow.objects.filter(model=model).delete()
    if removed:
        audit.log(by, "price.remove", model)
    return bool(removed)


def price_agent(agent: Agent) -> None:
    """For when an agent has been given a default model."""
    _price(_unpriced().filter(task__agent=agent))


def unpriced(scope: frozenset[str] | None, limit: int) -> list[Unpriced]:
    """The most tokens first."""
    charges = _unpriced() if scope is None else _unpriced().filter(task__agent__name__in=scope)
    name = Coalesce(NullIf("model", Value("")), "task__agent__model", output_field=TextField())
    groups = charges.values(agent=F("task__agent__name"), name=name)
    rows = groups.annotate(tasks=Count("task", distinct=True), tokens=_TOKENS, last_at=Max("at"))
    return [
        Unpriced(row["agent"], row["name"], row["tasks"], int(row["tokens"]), row["last_at"])
        for row in rows.order_by("-tokens", "name")[:limit]
    ]


def _unpriced() -> QuerySet[ChargeRow]:
    """The charges with no price, but for tasks where a later figure has paid for them all."""
    charges = ChargeRow.objects.filter(amount__isnull=True, unpriced__gt=0).exclude(priced_by=BY_TOTAL)
    tasks = ChargeRow.objects.filter(task__in=charges.values("task")).values("task").annotate(left=_TOKENS)
    return charges.filter(task__in=tasks.filter(left__gt=0).values("task"))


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

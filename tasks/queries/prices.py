"""The operator's own prices, and the tokens that have no price."""

from typing import NamedTuple

from django.db.models import Count, F, FloatField, Max, QuerySet, Sum, TextField, Value
from django.db.models.functions import Cast, Coalesce, NullIf

from tasks.models.derived import ChargeRow
from tasks.models.prices import PriceRow
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.meters import BY_TOTAL
from tasks.rules.units import Time, money_text

RATES = ("input", "output", "cache_read", "cache_write")
_TOKENS = Sum(Cast("unpriced", FloatField()))  # An integer sum could overflow.


class Unpriced(NamedTuple):
    agent: str
    model: str  # as the agent named it, else its default model, else ""
    tasks: int
    tokens: int
    last_at: Time


def own_prices() -> list[PriceRow]:
    return list(PriceRow.objects.order_by("model"))


def unpriced(scope: Scope, limit: int) -> list[Unpriced]:
    """The most tokens first."""
    charges = visible_to(scope, unpriced_charges())
    name = Coalesce(NullIf("model", Value("")), "task__agent__model", output_field=TextField())
    groups = charges.values(agent=F("task__agent__name"), name=name)
    rows = groups.annotate(tasks=Count("task", distinct=True), tokens=_TOKENS, last_at=Max("at"))
    return [
        Unpriced(row["agent"], row["name"], row["tasks"], int(row["tokens"]), row["last_at"])
        for row in rows.order_by("-tokens", "name")[:limit]
    ]


def unpriced_charges() -> QuerySet[ChargeRow]:
    """The charges with no price, but for tasks where a later figure has paid for them all."""
    charges = ChargeRow.objects.filter(amount__isnull=True, unpriced__gt=0).exclude(priced_by=BY_TOTAL)
    tasks = ChargeRow.objects.filter(task__in=charges.values("task")).values("task").annotate(left=_TOKENS)
    return charges.filter(task__in=tasks.filter(left__gt=0).values("task"))


def token_charges(since: Time) -> QuerySet[ChargeRow]:
    """The charges that a price decides: not those whose amount the agent gave."""
    return ChargeRow.objects.filter(at__gte=since).exclude(priced_by=BY_TOTAL).exclude(priced_by="", amount__gte=0)


def rate_texts(price: object) -> dict[str, str]:
    """The rates that a price has, in USD for a million tokens."""
    return {kind: money_text(rate) for kind in RATES if (rate := getattr(price, kind)) is not None}

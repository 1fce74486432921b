"""The operator's own prices, and the tokens that have no price."""

from typing import NamedTuple, TypeAlias

from django.db.models import Count, F, FloatField, Max, OuterRef, Q, QuerySet, Sum, TextField, Value
from django.db.models.functions import Cast, Coalesce, NullIf

from tasks.models.derived import CallRow, ChargeRow
from tasks.models.prices import PriceRow
from tasks.queries import calls
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.meters import BY_TOTAL
from tasks.rules.units import Time, money_text

RATES = ("input", "output", "cache_read", "cache_write")
_TOKENS = Sum(Cast("unpriced", FloatField()))  # An integer sum could overflow.

Priceable: TypeAlias = QuerySet[ChargeRow] | QuerySet[CallRow]  # each has a task, a time, a model and what priced it


class Unpriced(NamedTuple):
    agent: str
    model: str  # as the agent named it, else its default model, else ""
    tasks: int
    tokens: int
    last_at: Time


def own_prices() -> list[PriceRow]:
    return list(PriceRow.objects.order_by("model"))


def unpriced(scope: Scope, limit: int) -> list[Unpriced]:
    """The most tokens first. Estimated ones count, since a price would give them an amount too."""
    charges, estimated = visible_to(scope, unpriced_charges()), visible_to(scope, unpriced_calls())
    found = _by_model(charges, limit)
    only_estimated = _by_model(
        estimated.exclude(task__in=charges.filter(model=OuterRef("model")).values("task")), limit
    )
    for key, more in _by_model(estimated, limit).items():
        row = found.get(key, more._replace(tasks=0, tokens=0))
        tasks = row.tasks + (only_estimated[key].tasks if key in only_estimated else 0)
        found[key] = Unpriced(*key, tasks, row.tokens + more.tokens, max(row.last_at, more.last_at))
    return sorted(found.values(), key=lambda row: (-row.tokens, row.model))[:limit]


def _by_model(rows: Priceable, limit: int) -> dict[tuple[str, str], Unpriced]:
    name = Coalesce(NullIf("model", Value("")), "task__agent__model", output_field=TextField())
    groups = rows.values(agent=F("task__agent__name"), name=name)
    sums = groups.annotate(tasks=Count("task", distinct=True), tokens=_TOKENS, last_at=Max("at"))
    return {
        (row["agent"], row["name"]): Unpriced(
            row["agent"], row["name"], row["tasks"], int(row["tokens"]), row["last_at"]
        )
        for row in sums.order_by("-tokens", "name")[:limit]
    }


def unpriced_calls() -> QuerySet[CallRow]:
    """The model calls whose estimate has no price."""
    return calls.current().filter(unpriced__gt=0)


def without_price() -> list[Priceable]:
    return [unpriced_charges(), unpriced_calls()]


def priced_since(since: Time) -> list[Priceable]:
    """All that a price decides. A call's row has the time at which it began or ended, but no report between."""
    estimated = CallRow.objects.filter(Q(at__gte=since) | Q(state="inFlight", task__last_at__gte=since))
    return [token_charges(since), estimated]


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

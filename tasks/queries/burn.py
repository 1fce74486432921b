"""The burn rate: what a task has reported spending in the last minute, whatever its state."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db.models import FloatField, QuerySet, Sum
from django.db.models.functions import Cast, Coalesce

from tasks.clock import now
from tasks.db.prepared import prepared
from tasks.models.derived import ChargeRow
from tasks.models.log import TaskRow
from tasks.queries.spending import Selection, chosen
from tasks.queries.tasks import TaskView
from tasks.rules.units import SECOND, Money, Time

SPAN = 60 * SECOND
AHEAD = SECOND  # A sender's clock is corrected only when it is well off, so a charge of now may be dated a bit later.


def last_minute(charges: QuerySet[ChargeRow]) -> QuerySet[ChargeRow]:
    return charges.filter(**_minute())


def _minute() -> dict[str, Time]:
    """A charge that is dated in the future is not burning now."""
    return {"at__gt": now() - SPAN, "at__lte": now() + AHEAD}


def has_future(pk: int) -> bool:
    return ChargeRow.objects.filter(task=pk, at__gt=now() + AHEAD, amount__gt=0).exists()


def _sums(**filters: object) -> QuerySet:
    charges = ChargeRow.objects.filter(amount__gt=0, **filters)
    # As floats, which cannot overflow, and are exact up to nine million a minute.
    return charges.values_list("task_id", "currency").annotate(rate=Sum(Cast("amount", FloatField())))


@prepared
def _rates(**filters: object) -> QuerySet:
    return _sums(**filters).order_by("currency")


@prepared
def _fastest(**filters: object) -> QuerySet:
    return _sums(**filters).order_by("-rate", "-task_id")


def rates(views: Sequence[TaskView]) -> dict[int, dict[str, Money]]:
    """By task and currency."""
    since = now() - SPAN
    active = [view.pk for view in views if view.task.ledgers and (view.task.last_at or 0) > since]
    found: dict[int, dict[str, Money]] = defaultdict(dict)
    for pk, currency, rate in _rates(task__among=active, **_minute()) if active else ():
        found[pk][currency] = int(rate)
    return dict(found)


def after_cancel(pks: Collection[int]) -> dict[int, dict[str, Money]]:
    """As `rates`, fastest first, of the charges that came after each task's cancel was requested or reported."""
    found: dict[int, dict[str, Money]] = defaultdict(dict)
    if not pks:
        return {}
    charges = _sums(task__among=pks, at__gte=Coalesce("task__requested_at", "task__ended_at"), **_minute())
    for pk, currency, rate in charges.order_by("-rate", "-task_id"):
        found[pk][currency] = int(rate)
    return dict(found)


def fastest_first() -> list[int]:
    """Every task that is spending, whoever may see it. Currencies are never added: a task's largest counts."""
    return list(dict.fromkeys(pk for pk, _, _ in _fastest.at_once(**_minute())))


def ranked(rows: QuerySet[TaskRow]) -> list[int]:
    """Those of the tasks that are spending, fastest first."""
    spending = fastest_first()
    wanted = set(rows.filter(pk__among=spending).values_list("pk", flat=True))
    return [pk for pk in spending if pk in wanted]


class Burn(NamedTuple):
    """What was reported in the last minute, by currency."""

    total: dict[str, Money]
    after_cancel: dict[str, Money]  # by tasks that are canceled or were asked to be
    unpriced: int  # tokens


def of_fleet(selection: Selection) -> Burn:
    """All the selected tasks together."""
    charges = last_minute(chosen(ChargeRow, selection, through="task__"))
    # As floats, which cannot overflow.
    sums = {"rate": Sum(Cast("amount", FloatField())), "tokens": Sum(Cast("unpriced", FloatField()))}
    total: Counter[str] = Counter()
    after_cancel: Counter[str] = Counter()
    unpriced = 0
    for currency, outcome, rate, tokens in charges.values_list("currency", "task__outcome").annotate(**sums):
        unpriced += int(tokens)
        if rate:
            total[currency] += int(rate)
            if outcome not in (None, "too_late"):
                after_cancel[currency] += int(rate)
    return Burn(dict(sorted(total.items())), dict(sorted(after_cancel.items())), max(0, unpriced))

"""The burn rate of many tasks together."""

from collections import Counter
from typing import NamedTuple

from django.db.models import FloatField, Sum
from django.db.models.functions import Cast

from tasks.clock import now
from tasks.models.derived import ChargeRow
from tasks.queries import burn
from tasks.queries.spending import Selection, chosen
from tasks.rules.units import Money


class Burn(NamedTuple):
    """What was reported in the last minute, by currency."""

    total: dict[str, Money]
    after_cancel: dict[str, Money]  # by tasks that are canceled or were asked to be
    unpriced: int  # tokens


def rates(selection: Selection) -> Burn:
    charges = chosen(ChargeRow, selection, through="task__").filter(at__gt=now() - burn.SPAN)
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

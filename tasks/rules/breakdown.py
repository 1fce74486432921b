"""A task's spend by hour, model and currency, in figures that can be added up and taken away again."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tasks.rules import calls
from tasks.rules.periods import HOUR, floor
from tasks.rules.tally import Tally
from tasks.rules.task import Task
from tasks.rules.units import Money, Time


class Slot(NamedTuple):
    hour: Time
    model: str = ""
    currency: str = ""


class Charged(NamedTuple):
    """The sum of some charges of one hour."""

    at: Time
    model: str
    currency: str
    amount: Money | None
    unpriced: int  # negative where tokens of an earlier charge got their price


def of(task: Task, charges: Iterable[Charged]) -> dict[Slot, Tally]:
    """No two of the sums are of the same hour, model and currency."""
    slots: dict[Slot, Tally] = defaultdict(Tally)
    unpriced = task.unpriced.total if task.unpriced else 0
    for charge in sorted(charges, key=lambda charge: charge[:3], reverse=True) if unpriced else charges:
        hour = floor(charge.at, HOUR)
        if charge.amount is not None:
            figures = {"tasks": 1, "total": charge.amount} if charge.amount else {"tasks": 1}
            slots[Slot(hour, charge.model, charge.currency)].money[charge.currency] = figures
        if unpriced and (tokens := min(unpriced, charge.unpriced)) > 0:  # Only those that still have no price.
            slots[Slot(hour, charge.model)].add(Tally({"unpriced_tokens": tokens}))
            unpriced -= tokens
    began = floor(task.first_at or 0, HOUR)
    if not slots:  # A running total of 0 is a report, though it makes no charge.
        for currency in task.ledgers:
            slots[Slot(began, "", currency)].add(Tally(money={currency: {"tasks": 1}}))
    if not slots and not task.is_bare_message:
        slots[Slot(began)].add(Tally({"unreported": 1}))
    if task.calls is not None:
        some = (*task.calls.open.values(), *task.calls.unreported.values())
        estimates = [(Slot(floor(call.at, HOUR), call.model), call.estimate) for call in some]
        for slot, estimate in [*estimates, (Slot(began), task.calls.earlier.missing)]:
            if estimate:
                amounts = {currency: {"missing": amount} for currency, amount in estimate.money.items()}
                slots[slot].add(Tally({"unpriced_estimate": estimate.unpriced}, estimates=amounts))
    if calls.is_lower_bound(task):
        for tally in slots.values():
            tally.add(Tally({"lower_bound": 1, "unseen" if task.calls is None else "missing_calls": 1}))
    return dict(slots)

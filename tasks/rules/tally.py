"""What a cancel came to, in figures that can be added up and taken away again."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec import Struct

from tasks.rules import artifacts, calls, policy, spend
from tasks.rules.task import Task
from tasks.rules.units import Money, Time

PARTS = ("before", "window", "after", "uncertain")
SHARES = ("billable", "written_off", "undecided", "not_canceled")
AMOUNTS = ("total", *PARTS, *SHARES)  # The parts add up to the total, and so do the shares.
ESTIMATES = ("aborted", "without_usage", "in_flight", "window")  # as in `Estimates`; never part of an amount

# An amount is known only if some task is counted under this name.
_KNOWN_BY = {"before": "requested", "window": "reported", "billable": "decided", "written_off": "decided"}

Key = TypeVar("Key")


class Tally(Struct, omit_defaults=True):
    """Of one task or many. What is zero is left out."""

    counts: dict[str, int] = {}
    stops: dict[int, int] = {}  # how many honored cancels took each time
    money: dict[str, dict[str, int]] = {}  # by currency: amounts, and the counts that say which are known
    estimates: dict[str, dict[str, int]] = {}  # by currency; apart, since they say nothing of what was reported
    delegates: dict[int, "Tally"] = {}  # by their agent, and in no other figure: see `rules.delegate_costs`

    def add(self, other: "Tally", sign: int = 1) -> None:
        if other.counts:
            _add(self.counts, other.counts, sign)
        if other.stops:
            _add(self.stops, other.stops, sign)
        if other.money:
            _add_by_currency(self.money, other.money, sign)
        if other.estimates:
            _add_by_currency(self.estimates, other.estimates, sign)
        for agent, share in other.delegates.items():
            self.delegates.setdefault(agent, Tally()).add(share, sign)
            if self.delegates[agent] == Tally():
                del self.delegates[agent]

    @property
    def of_delegates(self) -> "Tally":
        return total(self.delegates.values())

    @property
    def currencies(self) -> list[str]:
        return sorted({*self.money, *self.estimates}.union(*(share.currencies for share in self.delegates.values())))

    @property
    def is_lower_bound(self) -> bool:
        return "lower_bound" in self.counts

    def count(self, name: str) -> int:
        return self.counts.get(name, 0)

    def amount(self, currency: str | None, name: str) -> Money | None:
        """None if no task has told."""
        figures = self.money.get(currency or "", {})
        return figures.get(name, 0) if _KNOWN_BY.get(name, "tasks") in figures else None

    def estimate(self, currency: str | None, name: str) -> Money | None:
        """None if there is nothing to estimate, or no price for it."""
        figures = self.estimates.get(currency or "", {})
        return figures.get(name, 0) if figures else None

    def window_cost(self, currency: str) -> Money | None:
        """As `calls.window_cost`: an estimate of the whole, where `estimate` gives only what the reports lack."""
        if not self.estimate(currency, "requested"):
            return None
        return (self.amount(currency, "window") or 0) + (self.estimate(currency, "window") or 0)


def total(tallies: Iterable[Tally]) -> Tally:
    summed = Tally()
    for tally in tallies:
        summed.add(tally)
    return summed


def moment(task: Task) -> Time | None:
    """What puts a task in a period: its first cancel request, or its end if it was canceled with none known."""
    if task.requested_at is not None:
        return task.requested_at
    return task.ended_at if task.state == "canceled" else task.late_request_at


def delivered(task: Task) -> set[str]:
    """The artifacts that are whole and were not discarded."""
    uses = policy.uses(task)
    whole = (id for id, output in task.artifacts.items() if artifacts.status(task, output) == "whole")
    return {id for id in whole if uses.get(id) != "discarded"}


def useful_until(task: Task) -> Time | None:
    """When a canceled task last wrote to an artifact that is neither discarded nor cut. None if it has none."""
    left = (
        task.artifacts[id].changed_at
        for id, use in policy.uses(task).items()
        if use == "safe" or (use != "discarded" and artifacts.status(task, task.artifacts[id]) != "cut")
    )
    return max(left, default=None) if task.state == "canceled" else None


def of(task: Task, billable: Mapping[str, Money], useful: Mapping[str, Money]) -> Tally:
    """`useful` sums the charges that began no later than `useful_until`. The rest was thrown away."""
    if task.window is None:  # The task had run its course, so its spend is no cost of canceled work.
        return Tally({"too_late": 1})
    requested, canceled = task.requested_at is not None, task.state == "canceled"
    thrown = {name: ledger.total - useful.get(name, 0) for name, ledger in task.ledgers.items() if canceled}
    decided = canceled and policy.is_decided(task)
    cut = sum(artifacts.status(task, output) == "cut" for output in task.artifacts.values())
    ledgers = [*task.ledgers.values(), *filter(None, [task.unpriced])]
    counts = {
        "tasks": 1,
        str(task.outcome): 1,
        "unrequested": not requested,
        "undecided": canceled and not decided,
        "active": canceled and (bool(task.after_end) or calls.outlives_end(task)),
        "thrown": any(thrown.values()),
        "cut": bool(cut),
        "cut_artifacts": cut,
        "delivered": len(delivered(task)),
        "unreported": not ledgers,
        "silent": requested and bool(ledgers) and not any(ledger.window_reported for ledger in ledgers),
        "unpriced": task.unpriced is not None,
        "unpriced_tokens": task.unpriced.total if task.unpriced else 0,
        "gaps": bool(task.dropped),
    }
    tally = Tally(_nonzero(counts | _call_counts(task)), estimates=_estimates(task))
    if canceled and (took := time_to_end(task)) is not None:
        tally.stops[_three_digits(took)] = 1
    for currency, ledger in task.ledgers.items():
        figures = {name: amount or 0 for name, amount in spend.parts(ledger, task.window)._asdict().items()}
        figures |= {"tasks": 1, "requested": requested, "decided": decided}
        figures["reported"] = requested and (ledger.window_reported or bool(ledger.window))
        if decided:
            figures["billable"] = billable.get(currency, 0)
            figures["written_off"] = ledger.total - figures["billable"]
        else:
            figures["not_canceled" if task.outcome == "not_honored" else "undecided"] = ledger.total
        if canceled:
            figures |= {"thrown": thrown[currency], "left_output": useful.get(currency, 0)}
        tally.money[currency] = _nonzero(figures)
    return tally


def _call_counts(task: Task) -> dict[str, int]:
    """Whether the total is a lower bound, and why."""
    if (seen := calls.counts(task)) is None:
        return dict.fromkeys(("lower_bound", "unseen"), calls.is_lower_bound(task))
    return {
        "lower_bound": calls.is_lower_bound(task),
        "aborted": bool(seen.aborted),
        "aborted_calls": seen.aborted,
        "in_flight": bool(seen.in_flight),
        "in_flight_calls": seen.in_flight,
        "without_usage": bool(seen.without_usage),
        "without_usage_calls": seen.without_usage,
        "unpriced_estimate": calls.estimate(task).missing.unpriced,  # tokens
    }


def _estimates(task: Task) -> dict[str, dict[str, int]]:
    found = calls.estimate(task)
    named = {name: getattr(found, name) for name in (*ESTIMATES, "missing")}
    if task.state == "canceled":
        named["thrown"] = found.aborted
    currencies = sorted({currency for estimate in named.values() for currency in estimate.money})
    known_by = {"tasks": 1, "requested": task.requested_at is not None}
    return {
        currency: _nonzero(known_by | {name: each.money.get(currency, 0) for name, each in named.items()})
        for currency in currencies
    }


def time_to_end(task: Task) -> int | None:
    """From the last request: an agent is not to blame for one that never reached it."""
    if task.last_requested_at is None or task.ended_at is None or task.never_asked:
        return None
    return task.ended_at - task.last_requested_at


def _three_digits(micros: int) -> int:
    """So that a tally of any number of cancels stays small."""
    return micros - micros % 10 ** max(0, len(str(micros)) - 3)


def _nonzero(figures: Mapping[str, int]) -> dict[str, int]:
    return {name: int(value) for name, value in figures.items() if value}


def _add_by_currency(to: dict[str, dict[str, int]], other: Mapping[str, Mapping[str, int]], sign: int) -> None:
    for currency, figures in other.items():
        if not _add(to.setdefault(currency, {}), figures, sign):
            del to[currency]


def _add(to: dict[Key, int], other: Mapping[Key, int], sign: int) -> dict[Key, int]:
    for key, value in other.items():
        if summed := to.get(key, 0) + sign * value:
            to[key] = summed
        else:
            to.pop(key, None)
    return to

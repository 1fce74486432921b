"""How an agent stops, judged by its past cancels. One that has not stopped never makes it look quick or cheap."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from tasks.rules import calls
from tasks.rules.tally import Tally, time_to_end
from tasks.rules.task import Task
from tasks.rules.units import Money


class Stop(Struct, omit_defaults=True):
    """One cancel, counted from its last request."""

    outcome: str
    took: int | None = None  # None: it did not end as canceled, or not yet
    costs: dict[str, tuple[Money, Money]] = {}  # at least and at most, in the window and after it
    unpriced: bool = False
    lower_bound: bool = False
    unseen: bool = False  # it was canceled, and nobody sees its calls
    aborted: bool = False
    aborted_estimate: dict[str, Money] = {}  # by currency
    window_estimate: dict[str, Money] = {}  # of the whole window
    delegates: dict[int, Tally] = {}  # by their agent, from the first request


class Times(NamedTuple):
    """None where the figure falls on a cancel that is pending or was not honored."""

    sample: int
    median: int | None
    p95: int | None


class Cost(NamedTuple):
    """Bounds on the median."""

    currency: str
    sample: int
    least: Money
    most: Money | None  # None: pending cancels or unpriced tokens leave it open
    worst: Money  # the most expensive cancel of the sample cost at least this


class Estimated(NamedTuple):
    """Over the cancels that have such an estimate."""

    currency: str
    sample: int
    median: Money


class Forecast(NamedTuple):
    times: Times
    honored: int
    not_honored: int
    pending: int
    costs: list[Cost]
    unreported: int  # ended, with no charge since the request
    unpriced: int
    lower_bound: bool
    unseen: int
    aborted: int
    aborted_estimates: list[Estimated]
    window_estimates: list[Estimated]


def stop(task: Task, since_last: Task, delegates: dict[int, Tally]) -> Stop:
    """`since_last` is the task with its window's spend counted from the last request."""
    costs = {}
    for currency, ledger in task.ledgers.items():
        window = since_last.ledgers.get(currency)
        least = ledger.after + (window.window if window else 0)
        if least or (window and window.window_reported):
            costs[currency] = (least, least + (window.uncertain if window else 0))
    tokens = since_last.unpriced
    unpriced = bool((tokens and (tokens.window or tokens.uncertain)) or (task.unpriced and task.unpriced.after))
    seen, estimate = calls.counts(task), calls.estimate(task)
    # These count from the first request, so after a later one they would blame the agent for the wait.
    currencies = estimate.window.money if task.last_requested_at == task.requested_at else {}
    return Stop(
        str(task.outcome),
        time_to_end(task) if task.state == "canceled" else None,
        costs,
        unpriced,
        lower_bound=calls.is_lower_bound(task),
        unseen=seen is None and task.state == "canceled",
        aborted=bool(seen and seen.aborted),
        aborted_estimate=estimate.aborted.money,
        window_estimate={name: calls.window_cost(task, estimate, name) or 0 for name in currencies},
        delegates=delegates,
    )


def stop_of_delegates(spent: Tally) -> Stop:
    """One cancel's delegates as if they were one task, which is pending while any of them runs."""
    costs = {
        currency: (least, least + (spent.amount(currency, "uncertain") or 0))
        for currency in spent.money
        if (least := spent.amount(currency, "window")) is not None
    }
    return Stop(
        "pending" if spent.count("running") else "honored",
        costs=costs,
        unpriced=spent.count("unpriced_tokens") > 0,
        lower_bound=any(map(spent.count, ("lower_bound", "hidden", "unknown", "unreported"))),
        aborted_estimate={currency: spent.estimate(currency, "missing") or 0 for currency in spent.estimates},
    )


def times(took: Mapping[int, int], unstopped: int) -> Times:
    """`took` counts the cancels that took each time. The `unstopped` rank as slower than all of them."""
    sample = sum(took.values()) + unstopped
    return Times(sample, _median(took, sample), _at_rank(took, -(-95 * sample // 100)))


def forecast(stops: Sequence[Stop]) -> Forecast:
    took = Counter(stop.took for stop in stops if stop.took is not None)
    outcomes = Counter(stop.outcome for stop in stops)
    currencies = sorted({currency for stop in stops for currency in stop.costs})
    return Forecast(
        times(took, len(stops) - took.total()),
        outcomes["honored"],
        outcomes["not_honored"],
        outcomes["pending"],
        [_cost(currency, stops) for currency in currencies],
        unreported=sum(not (stop.costs or _open_ended(stop)) for stop in stops),
        unpriced=sum(stop.unpriced for stop in stops),
        lower_bound=any(stop.lower_bound for stop in stops),
        unseen=sum(stop.unseen for stop in stops),
        aborted=sum(stop.aborted for stop in stops),
        aborted_estimates=_estimated(stop.aborted_estimate for stop in stops),
        window_estimates=_estimated(stop.window_estimate for stop in stops),
    )


def _estimated(estimates: Iterable[Mapping[str, Money]]) -> list[Estimated]:
    found: dict[str, Counter[int]] = defaultdict(Counter)
    for estimate in estimates:
        for currency, amount in estimate.items():
            found[currency][amount] += 1
    return [Estimated(name, each.total(), _median(each, each.total()) or 0) for name, each in sorted(found.items())]


def _open_ended(stop: Stop) -> bool:
    return stop.unpriced or stop.outcome == "pending"


def _cost(currency: str, stops: Sequence[Stop]) -> Cost:
    sample = [stop for stop in stops if currency in stop.costs or (_open_ended(stop) and not stop.costs)]
    least = Counter(stop.costs.get(currency, (0, 0))[0] for stop in sample)
    most = Counter(stop.costs[currency][1] for stop in sample if not _open_ended(stop))
    return Cost(currency, len(sample), _median(least, len(sample)) or 0, _median(most, len(sample)), max(least))


def _median(counted: Mapping[int, int], sample: int) -> int | None:
    low, high = _at_rank(counted, (sample + 1) // 2), _at_rank(counted, sample // 2 + 1)
    return None if low is None or high is None else (low + high) // 2


def _at_rank(counted: Mapping[int, int], rank: int) -> int | None:
    for value in sorted(counted):
        rank -= counted[value]
        if rank <= 0:
            return value
    return None

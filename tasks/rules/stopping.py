"""How an agent stops, judged by its past cancels. One that has not stopped never makes it look quick or cheap."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from tasks.rules.tally import time_to_end
from tasks.rules.task import Task
from tasks.rules.units import Money


class Stop(Struct, omit_defaults=True):
    """One cancel, counted from its last request."""

    outcome: str
    took: int | None = None  # None: it did not end as canceled, or not yet
    costs: dict[str, tuple[Money, Money]] = {}  # at least and at most, in the window and after it
    unpriced: bool = False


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


class Forecast(NamedTuple):
    times: Times
    honored: int
    not_honored: int
    pending: int
    costs: list[Cost]
    unreported: int  # ended, with no charge since the request
    unpriced: int


def stop(task: Task, since_last: Task) -> Stop:
    """`since_last` is the task with its window's spend counted from the last request."""
    costs = {}
    for currency, ledger in task.ledgers.items():
        window = since_last.ledgers.get(currency)
        least = ledger.after + (window.window if window else 0)
        if least or (window and window.window_reported):
            costs[currency] = (least, least + (window.uncertain if window else 0))
    tokens = since_last.unpriced
    unpriced = bool((tokens and (tokens.window or tokens.uncertain)) or (task.unpriced and task.unpriced.after))
    return Stop(str(task.outcome), time_to_end(task) if task.state == "canceled" else None, costs, unpriced)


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
    )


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

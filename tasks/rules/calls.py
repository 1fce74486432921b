"""What a task's model calls come to: how many there are, what is estimated of them, and when a total is too low."""

from typing import NamedTuple

from msgspec import structs

from tasks.rules.task import Estimate, Estimates, ModelCall, Task
from tasks.rules.units import Money


class Counts(NamedTuple):
    finished: int
    in_flight: int
    aborted: int  # with those whose reporter went away
    without_usage: int  # of the finished ones
    output_unseen: int  # of the aborted ones: their estimate has only their input


def counts(task: Task) -> Counts | None:
    """None when no source sees the task's calls. A call that the provider refused is not counted."""
    if (calls := task.calls) is None:
        return None
    return Counts(calls.finished, len(calls.open), calls.aborted, calls.without_usage, calls.output_unseen)


def estimate(task: Task) -> Estimates:
    if (calls := task.calls) is None:
        return Estimates()
    found = structs.replace(calls.earlier)
    for call in (*calls.open.values(), *calls.unreported.values()):
        add_estimate(found, call)
    return found


def window_cost(task: Task, found: Estimates, currency: str) -> Money | None:
    """What the whole window probably cost: its reported spend and `found.window`. None if it has no known start."""
    if task.requested_at is None:
        return None
    ledger = task.ledgers.get(currency)
    return (ledger.window if ledger else 0) + found.window.money.get(currency, 0)


def add_estimate(to: Estimates, call: ModelCall) -> None:
    if call.estimate is not None:
        kind = {"inFlight": "in_flight", "finished": "without_usage"}.get(call.state, "aborted")
        setattr(to, kind, getattr(to, kind).plus(call.estimate))
    to.window = to.window.plus(call.in_window or Estimate())


def is_lower_bound(task: Task) -> bool:
    """Whether the task's total is to be shown as "at least"."""
    if (calls := task.calls) is None:
        return task.state == "canceled"
    return bool(calls.open or calls.aborted or calls.without_usage)


def outlives_end(task: Task) -> bool:
    """Whether the task has ended, and nothing says that all its calls have."""
    return task.ended_at is not None and task.calls is not None and bool(task.calls.open)

"""What an agent's latest tasks show of its reporting."""

from typing import NamedTuple

from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.queries import graph
from tasks.rules import calls
from tasks.rules.units import Time

LATEST = 100  # tasks


class Observed(NamedTuple):
    """Each count is of tasks."""

    tasks: int = 0
    latest_at: Time | None = None
    calls: int = 0
    calls_seen: int = 0  # any call would have been reported
    priced: int = 0
    unpriced: int = 0
    requests: int = 0
    unasked: int = 0  # canceled, and no request is known
    delegations: int = 0


def observed(agent: Agent) -> Observed:
    latest = dict(TaskRow.objects.filter(agent=agent).order_by("-started_at").values_list("pk", "started_at")[:LATEST])
    tasks = graph.folded(list(latest)).values()
    return Observed(
        tasks=len(tasks),
        latest_at=max(latest.values(), default=None),
        calls=sum(any(calls.counts(task) or ()) for task in tasks),
        calls_seen=sum(calls.counts(task) is not None for task in tasks),
        priced=sum(bool(task.ledgers) for task in tasks),
        unpriced=sum(bool(task.unpriced and task.unpriced.total) for task in tasks),
        requests=sum(task.requested_at is not None or task.late_request_at is not None for task in tasks),
        unasked=sum(task.window is not None and task.window.start is None for task in tasks),
        delegations=sum(any(link.delegated_at is not None for link in task.links.values()) for task in tasks),
    )

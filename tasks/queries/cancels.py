"""What someone needs to know before a cancel: which tasks still run, what it leaves behind, what was sent before."""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from hashlib import sha256
from typing import NamedTuple

from django.db.models import Count, QuerySet

from tasks.eventlog.names import load as load_names
from tasks.models.effects import LedgerRow
from tasks.models.log import TaskRow
from tasks.models.outbox import CANCEL, Attempt
from tasks.queries import delegates, graph, scoped
from tasks.queries.search import Filters, matching
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.events import NOT_ENDED
from tasks.rules.lineage import Warned, is_source, spread
from tasks.rules.refusals import NOT_FOUND, Refused, unknown_task
from tasks.rules.task import Estimate, Task
from tasks.rules.units import Time
from tasks.wire.text import clean


class Running(NamedTuple):
    """Tasks that have not ended, newest first."""

    pks: list[int]
    no_url: list[int]  # those of them to which nothing can be sent

    @property
    def any_reachable(self) -> bool:
        return len(self.pks) > len(self.no_url)


class Related(NamedTuple):
    """The tasks that can be canceled together with one task."""

    delegated: delegates.Delegates
    at_risk: dict[int, int]  # the depth of each task that its cancel would warn
    delegates: Running
    dependents: Running  # a task that is both counts as a delegate

    @property
    def seen(self) -> str:
        """Changes whenever either list does."""
        return sha256(repr((self.delegates.pks, self.dependents.pks)).encode()).hexdigest()[:16]


def attempts(pk: int) -> list[Attempt]:
    """The cancel requests that this dashboard made for a task, oldest first."""
    return list(Attempt.objects.filter(task=pk, purpose=CANCEL).order_by("pk"))


def impact(pk: int, scope: Scope) -> dict[int, Warned]:
    """The tasks that are warned about this one or, while it runs, that a cancel would put at risk."""
    task = graph.folded([pk])[pk]
    if is_source(task):
        rows = scoped.warnings(scope, about=[pk]).values_list("task_id", *Warned._fields)
        return {row[0]: Warned._make(row[1:]) for row in rows}
    if task.ended_at is not None:
        return {}
    region = graph.descendants([pk], scope=scope)
    return spread(pk, task, graph.nodes(region), graph.edges_below(region, scope))


def related(pk: int, scope: Scope, dependents: bool = True) -> Related:
    delegated = delegates.of([pk], scope)
    at_risk = {other: warned.depth for other, warned in impact(pk, scope).items()} if dependents else {}
    resting = running(at_risk.keys() - delegated.depths, scope)
    return Related(delegated, at_risk, running(delegated.running, scope), resting)


def running(pks: Collection[int], scope: Scope) -> Running:
    return _running(visible_to(scope, TaskRow.objects).filter(pk__among=pks, ended_at=None))


def running_matches(filters: Filters, scope: Scope, limit: int) -> Running:
    return _running(_not_ended(filters, scope), limit)


def count_running_matches(filters: Filters, scope: Scope) -> int:
    return _not_ended(filters, scope).count()


def count_by_agent(pks: Collection[int]) -> list[tuple[str, int]]:
    """Most first."""
    counted = TaskRow.objects.filter(pk__among=pks).values_list("agent__name").annotate(tasks=Count("*"))
    return list(counted.order_by("-tasks", "agent__name"))


def count_downstream(pks: Collection[int], scope: Scope) -> int:
    """The other tasks that lead back to any of these: the most that could be put at risk."""
    return len(graph.descendants(pks, scope=scope).difference(pks))


class InFlight(NamedTuple):
    calls: int
    estimate: Estimate  # of what they have cost so far
    output_unseen: int  # the calls whose estimate has only their input
    silent_since: Time | None  # the longest silent call's last report. A killed process leaves its calls in flight.
    in_doubt: int = 0  # the calls of lost and stalled tasks


def in_flight(tasks: Iterable[Task]) -> InFlight:
    calls = [(call, task.doubt) for task in tasks if task.calls for call in task.calls.open.values()]
    flying, in_doubt = [call for call, _ in calls], sum(doubt is not None for _, doubt in calls)
    estimate = reduce(Estimate.plus, (call.estimate for call in flying if call.estimate), Estimate())
    unseen = sum(call.output_unseen for call in flying)
    return InFlight(len(flying), estimate, unseen, min((call.at for call in flying), default=None), in_doubt)


def in_flight_among(pks: Sequence[int]) -> InFlight:
    chunks = (graph.folded(pks[start : start + 1000]) for start in range(0, len(pks), 1000))
    return in_flight(task for chunk in chunks for task in chunk.values())


def effects_so_far(pks: Collection[int], most: int) -> tuple[int, list[LedgerRow]]:
    """How many were carried out, and the latest."""
    rows = LedgerRow.objects.filter(task__among=pks, role="effect")
    return rows.count(), list(rows.order_by("-at", "-pk")[:most])


def all_named(scope: Scope, names: Sequence[tuple[str, str]]) -> list[int]:
    """The pk of each (agent, task id). The first that is unknown is refused, with its place in the list."""
    current = load_names().current
    names = [(current(clean(agent)), clean(task_id)) for agent, task_id in names]
    rows = visible_to(scope, TaskRow.objects).filter(a2a_id__among={task_id for _, task_id in names})
    found = {(agent, task_id): pk for agent, task_id, pk in rows.values_list("agent__name", "a2a_id", "pk")}
    for place, name in enumerate(names):
        if name not in found:
            raise Refused(f"tasks.{place}: {unknown_task()}", NOT_FOUND)
    return [found[name] for name in names]


def _not_ended(filters: Filters, scope: Scope) -> QuerySet[TaskRow]:
    return matching(filters, scope).filter(state__in=NOT_ENDED)


def _running(rows: QuerySet[TaskRow], limit: int | None = None) -> Running:
    found = list(rows.order_by("-started_at", "-pk").values_list("pk", "agent__url")[:limit])
    return Running([pk for pk, _ in found], [pk for pk, url in found if not url])

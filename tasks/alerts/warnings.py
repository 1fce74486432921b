"""Alerts about new warnings: one for each source, however many dependents it has, or one for a burst of sources."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from tasks.alerts import bursts, news
from tasks.clock import now
from tasks.db.sql import in_turn
from tasks.models.agents import Agent
from tasks.models.alerts import Alert, Kind
from tasks.models.derived import WarningRow
from tasks.models.log import TaskRow
from tasks.queries import graph, scoped
from tasks.rules.task import Task
from tasks.rules.units import SECOND
from tasks.services import alerts

_GATHER = 300 * SECOND  # Further warnings from one task wait this long, and then share an alert.
_SLICE = 10_000  # warnings to a transaction
_HISTORY_SLICES = 10  # to a scan, so that a large import delays no alert


def scan() -> None:
    waiting = WarningRow.objects.filter(open=True, alerted=False)
    if not waiting.exists():
        return
    newest = WarningRow.objects.aggregate(pk=Max("pk"))["pk"] or 0
    waiting = waiting.filter(pk__lte=newest)  # One that comes meanwhile must not be marked without being judged.
    due = _due(waiting)
    fresh = _news(waiting, due.keys())
    by_agent = defaultdict(list)
    for pk in sorted(fresh):
        by_agent[due[pk]].append(pk)
    agents = Agent.objects.in_bulk(by_agent)
    for agent, sources in sorted(by_agent.items(), key=lambda item: len(item[1])):  # A burst takes longest.
        (_tell_together if bursts.is_burst(sources) else _tell_each)(agents[agent], waiting, sources)
    for some in islice(_slices(waiting, due.keys() - fresh), _HISTORY_SLICES):
        with in_turn():
            some.update(alerted=True)


def _due(waiting: QuerySet[WarningRow]) -> dict[int, int]:
    """The agent of each source whose warnings need not wait any longer."""
    recent = Alert.objects.filter(kind=Kind.WARNING, at__gt=now() - _GATHER)
    told = set(recent.values_list("agent_id", "a2a_id"))
    sources = (
        TaskRow.objects.filter(pk__among=list(waiting.values_list("source_id", flat=True).distinct()))
        .exclude(agent__among=bursts.quiet_agents(Kind.WARNING))
        .annotate(again=Exists(WarningRow.objects.filter(source=OuterRef("pk"), alerted=True)))
    )
    rows = [row for row in sources.values_list("pk", "agent_id", "a2a_id", "again") if row[1:3] not in told]
    # A digest names no task, so any that was alerted before waits. It joins the next one, or it might wait for ever.
    first = Counter(agent for _, agent, _, again in rows if not again)
    resting = {agent for agent, task_id in told if task_id is None and first[agent] <= bursts.FEW}
    return {pk: agent for pk, agent, _, again in rows if not (again and agent in resting)}


def _news(waiting: QuerySet[WarningRow], sources: Collection[int]) -> set[int]:
    """The sources that have just ended, or have a dependent that has just begun."""
    ended = news.heard_live(sources, ended_at__gt=news.since())
    others = waiting.filter(source__among=set(sources) - ended)
    begun = news.heard_live(list(others.values_list("task_id", flat=True).distinct()), started_at__gt=news.since())
    if not begun:
        return ended
    return ended.union(waiting.filter(task__among=begun).values_list("source_id", flat=True).distinct()) & set(sources)


def _slices(waiting: QuerySet[WarningRow], sources: Collection[int]) -> Iterator[QuerySet[WarningRow]]:
    """Each holds all the waiting warnings of some sources."""
    counts = list(waiting.filter(source__among=sources).values_list("source_id").annotate(count=Count("*")))
    some, size = [], 0
    for pk, count in counts:
        some.append(pk)
        if (size := size + count) >= _SLICE:
            yield waiting.filter(source__among=some)
            some, size = [], 0
    if some:
        yield waiting.filter(source__among=some)


def _tell_each(agent: Agent, waiting: QuerySet[WarningRow], sources: list[int]) -> None:
    for pk, task in graph.folded(sources).items():
        earlier = Alert.objects.filter(kind=Kind.WARNING, agent=agent, a2a_id=task.id)
        before, limited = earlier.count(), _as_limited(agent, [pk]).count()
        alert = Alert(incident=f"warning {pk} {before}", kind=Kind.WARNING, agent=agent, a2a_id=task.id, at=now())
        alert.title = f"{Kind.WARNING.label}: {agent.name}"
        alert.limited_text = _warned(task, limited, earlier.exclude(limited_text="").exists()) if limited else ""
        with in_turn(), transaction.atomic():
            if count := waiting.filter(source=pk).update(alerted=True):
                alert.text = _warned(task, count, more=bool(before))
                alerts.store([alert])


def _tell_together(agent: Agent, waiting: QuerySet[WarningRow], sources: list[int]) -> None:
    alert = bursts.digest(agent, Kind.WARNING, _many_warned(len(sources)))
    limited = _as_limited(agent, sources).values("source_id").distinct().count()
    alert.limited_text = _many_warned(limited) if limited else ""
    for some in _slices(waiting, sources):
        with in_turn(), transaction.atomic():
            if some.update(alerted=True) and alert.pk is None:  # With the first, so that a crash loses no alert.
                alerts.store([alert])


def _as_limited(agent: Agent, sources: list[int]) -> QuerySet[WarningRow]:
    """What waits, for a reader who is limited to that agent."""
    return scoped.warnings(frozenset([agent.name]), about=sources).filter(open=True, alerted=False)


def _warned(task: Task, count: int, more: bool) -> str:
    some = f"{count:,} {'more ' if more else ''}task{'' if count == 1 else 's'}"
    did = "may rest on its output" if task.reach else "may have gone on without it"
    return f"The task ended {task.state}, and {some} {did}. Review what was built on it."


def _many_warned(count: int) -> str:
    some = f"{count:,} canceled or failed task{'' if count == 1 else 's'}"
    return f"There are new warnings about {some}. Review what was built on {'it' if count == 1 else 'them'}."

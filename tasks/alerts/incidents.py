"""Finds what deserves an alert. An incident has a name, and no name is alerted twice."""

from collections.abc import Iterable, Iterator, Mapping

from django.db import transaction
from django.db.models import Count, Max, Q

from tasks.clock import now
from tasks.models.agents import Agent
from tasks.models.alerts import Alert, Kind, Limit
from tasks.models.derived import ChargeRow, CheckRow, WarningRow
from tasks.models.health import Heard
from tasks.models.log import TaskRow
from tasks.queries import burn, graph, scoped
from tasks.queries.alerts import in_force
from tasks.queries.tasks import TaskView
from tasks.rules.calls import is_lower_bound
from tasks.rules.checks import CHECKS
from tasks.rules.events import NOT_ENDED
from tasks.rules.task import Task
from tasks.rules.units import SECOND, Time, money_text, rfc3339
from tasks.services import alerts

_NEWS = 24 * 3600 * SECOND  # Anything older is history that was imported, and wakes nobody.
_GATHER = 300 * SECOND  # Further warnings from one task wait this long, and then share an alert.
_AT_ONCE = 200


def scan() -> None:
    agents = {agent.name: agent for agent in Agent.objects.all()}
    _checks(agents)
    _warnings(agents)
    stored = {limit.agent_id: limit for limit in Limit.objects.all()}
    spend, burning, silence = (
        {name: limit for name, agent in agents.items() if (limit := in_force(stored, agent.pk, figure))}
        for figure in ("spend", "burn", "silence")
    )
    if spend or burning:
        alerts.store(_spending(agents, spend, burning))
    if silence:
        alerts.store(_silences(agents, silence))


def _about(task: Task, agents: Mapping[str, Agent], kind: Kind, incident: str, text: str) -> Alert:
    agent = agents.get(task.agent) or Agent.objects.get(name=task.agent)
    title = f"{kind.label}: {task.agent}"
    return Alert(incident=incident, kind=kind, agent=agent, a2a_id=task.id, title=title, text=text, at=now())


def _checks(agents: Mapping[str, Agent]) -> None:
    waiting = CheckRow.objects.filter(alerted=False, name__in=(Kind.OVERDUE, Kind.ACTIVE), due__lte=now())
    if not (checks := list(waiting[:_AT_ONCE])):
        return
    fresh = [check for check in checks if check.open and check.since > now() - _NEWS]
    tasks = graph.folded([check.task_id for check in fresh])
    with transaction.atomic():
        alerts.store(
            _about(
                tasks[c.task_id], agents, Kind(c.name), f"{c.name} {c.task_id}", f"{c.evidence} {CHECKS[c.name].advice}"
            )
            for c in fresh
        )
        CheckRow.objects.filter(pk__among=[check.pk for check in checks]).update(alerted=True)


def _warnings(agents: Mapping[str, Agent]) -> None:
    """One alert for a task's new warnings, however many dependents it has."""
    waiting = WarningRow.objects.filter(open=True, alerted=False)
    sources = list(waiting.values_list("source_id", flat=True).distinct()[:_AT_ONCE])
    for pk, task in graph.folded(sources).items() if sources else ():
        earlier = Alert.objects.filter(kind=Kind.WARNING, agent__name=task.agent, a2a_id=task.id)
        before = earlier.aggregate(count=Count("*"), at=Max("at"))
        if before["count"] and before["at"] > now() - _GATHER:
            continue
        new = waiting.filter(source=pk)
        limited = scoped.warnings(frozenset([task.agent]), about=[pk]).filter(open=True, alerted=False).count()
        with transaction.atomic():
            news = _recent(task.ended_at) or new.filter(task__started_at__gt=now() - _NEWS).exists()
            if (count := new.update(alerted=True)) and news:
                text = _warned(task, count, more=bool(before["count"]))
                alert = _about(task, agents, Kind.WARNING, f"warning {pk} {before['count']}", text)
                alert.limited_text = (
                    _warned(task, limited, earlier.exclude(limited_text="").exists()) if limited else ""
                )
                alerts.store([alert])


def _warned(task: Task, count: int, more: bool) -> str:
    some = f"{count:,} {'more ' if more else ''}task{'' if count == 1 else 's'}"
    did = "may rest on its output" if task.reach else "may have gone on without it"
    return f"The task ended {task.state}, and {some} {did}. Review what was built on it."


def _recent(at: Time | None) -> bool:
    return at is not None and at > now() - _NEWS


def _spending(agents: Mapping[str, Agent], spend: Mapping[str, Limit], burning: Mapping[str, Limit]) -> Iterator[Alert]:
    charged = burn.last_minute(ChargeRow.objects.all()).values_list("task_id", flat=True)
    running = TaskRow.objects.filter(state__in=NOT_ENDED, last_at__gt=now() - _NEWS).values_list("pk", flat=True)
    pks = sorted({*charged, *running})
    for start in range(0, len(pks), 1000):
        tasks = graph.folded(pks[start : start + 1000])
        rates = burn.rates([TaskView(pk, task) for pk, task in tasks.items()])
        for pk, task in tasks.items():
            for kind, limit in ((Kind.SPEND, spend.get(task.agent)), (Kind.BURN, burning.get(task.agent))):
                if limit and (ledger := task.ledgers.get(limit.currency)):
                    spent, most, span = (
                        (ledger.total, limit.spend, "")
                        if kind == Kind.SPEND
                        else (rates.get(pk, {}).get(limit.currency, 0), limit.burn, " in a minute")
                    )
                    if most is not None and spent > most:
                        did = "spent at least" if kind == Kind.SPEND and is_lower_bound(task) else "reported"
                        text = f"It {did} {money_text(spent)} {limit.currency}{span}. The limit is {money_text(most)}."
                        if kind == Kind.SPEND and (task.last_at or 0) > now() and burn.has_future(pk):
                            text += " Some of that is dated in the future, so check the agent's clock."
                        yield _about(task, agents, kind, f"{kind.value} {pk}", text)


def _silences(agents: Mapping[str, Agent], limits: Mapping[str, Limit]) -> Iterable[Alert]:
    """Each silence is an incident, named by when it began."""
    for name, at in (
        Heard.objects.filter(~Q(source="file"), agent__retired=False)
        .values_list("agent__name")
        .annotate(last=Max("at"))
    ):
        if (limit := limits.get(name)) and limit.silence and at < now() - limit.silence * SECOND:
            text = f"Nothing has come from it since {rfc3339(at - at % SECOND)}. Its tasks may have changed unseen."
            incident, title = f"silent {agents[name].pk} {at}", f"{Kind.SILENT.label}: {name}"
            yield Alert(incident=incident, kind=Kind.SILENT, agent=agents[name], title=title, text=text, at=now())

"""Finds what deserves an alert. An incident has a name, and no name is alerted twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from django.db import transaction
from django.db.models import F, Max, Q

from tasks.alerts import bursts, news, warnings
from tasks.clock import now
from tasks.models.agents import Agent
from tasks.models.alerts import Alert, Kind, Limit
from tasks.models.derived import ChargeRow, CheckRow
from tasks.models.health import Heard
from tasks.models.log import TaskRow
from tasks.queries import burn, graph
from tasks.queries.alerts import in_force
from tasks.queries.tasks import TaskView
from tasks.rules.calls import is_lower_bound
from tasks.rules.checks import CHECKS
from tasks.rules.events import NOT_ENDED
from tasks.rules.task import Task
from tasks.rules.units import SECOND, money_text, rfc3339
from tasks.services import alerts

_AT_ONCE = 5_000  # checks


def scan() -> None:
    agents = {agent.name: agent for agent in Agent.objects.all()}
    for kind in (Kind.OVERDUE, Kind.ACTIVE):
        _checks(agents, kind)
    warnings.scan()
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


def _checks(agents: Mapping[str, Agent], kind: Kind) -> None:
    waiting = CheckRow.objects.filter(alerted=False, name=kind, due__lte=now())
    if not waiting.exists():
        return
    due = waiting.exclude(task__agent__among=bursts.quiet_agents(kind)).annotate(agent_pk=F("task__agent"))
    checks = list(due[:_AT_ONCE])
    live = news.heard_live([check.task_id for check in checks])
    by_agent = defaultdict(list)
    for check in checks:
        if check.open and check.since > news.since() and check.task_id in live:
            by_agent[check.agent_pk].append(check)
    found, advice = [], CHECKS[kind].advice
    for agent, failed in by_agent.items():
        if bursts.is_burst(failed):
            text = f"{len(failed):,} tasks have failed this check. For each: {advice}"
            found.append(bursts.digest(Agent.objects.get(pk=agent), kind, text))
        else:
            tasks = graph.folded([check.task_id for check in failed])
            found += [
                _about(tasks[c.task_id], agents, kind, f"{c.name} {c.task_id}", f"{c.evidence} {advice}")
                for c in failed
            ]
    if checks:
        with transaction.atomic():
            alerts.store(found)
            CheckRow.objects.filter(pk__among=[check.pk for check in checks]).update(alerted=True)


def _spending(agents: Mapping[str, Agent], spend: Mapping[str, Limit], burning: Mapping[str, Limit]) -> Iterator[Alert]:
    charged = burn.last_minute(ChargeRow.objects.all()).values_list("task_id", flat=True)
    running = TaskRow.objects.filter(state__in=NOT_ENDED, last_at__gt=news.since()).values_list("pk", flat=True)
    pks = sorted({*charged, *running})
    for start in range(0, len(pks), 1000):
        tasks = graph.folded(news.heard_live(pks[start : start + 1000]))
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

"""Which tasks the dashboard asks agents about, and how the asking goes."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import BigIntegerField, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce, Least

from tasks.clock import now
from tasks.models.agents import Agent
from tasks.models.derived import CheckRow
from tasks.models.log import TaskRow
from tasks.models.outbox import Follow
from tasks.queries import graph
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.events import NOT_ENDED, REPORTER
from tasks.rules.task import Task
from tasks.rules.units import SECOND, Time

MOST_TASKS = 10_000  # Of each kind that is polled, the newest.
ASK_AFTER = 30  # seconds of silence, unless the agent's stall limit is shorter
_STATELESS_FOR = 3600 * SECOND  # An older task that was never heard live is history, and is not asked about.


class Tracking(NamedTuple):
    can_ask: bool
    stopped: bool
    asking: bool
    checked_at: Time | None
    problem: str


@dataclass(slots=True)
class PollReason:
    """Why a task is to be polled."""

    last_at: Time | None = None
    pending_since: Time | None = None
    followed: bool = False
    stream_closed: bool = False
    asked_at: Time | None = None
    only_silent_since: Time | None = None  # set if its silence is the only reason


def followed(agent: str) -> list[Follow]:
    return list(Follow.objects.filter(agent__name=agent, followed=True).order_by("pk"))


def status(pk: int) -> Tracking:
    agent, url, task_id = TaskRow.objects.values_list("agent_id", "agent__url", "a2a_id").get(pk=pk)
    row = Follow.objects.filter(agent=agent, a2a_id=task_id).first() or Follow()
    return Tracking(bool(url), row.stopped, row.asked_at is not None, row.checked_at, row.problem)


def known(agent: int, task_id: str) -> Task | None:
    pks = list(TaskRow.objects.filter(agent=agent, a2a_id=task_id).values_list("pk", flat=True))
    return graph.folded(pks).get(pks[0]) if pks else None


def not_ended(agent: int, ids: Collection[str]) -> set[str]:
    """Those of the ids whose end is not recorded, the unknown among them."""
    ended = TaskRow.objects.filter(agent=agent, a2a_id__among=ids, ended_at__isnull=False)
    return set(ids).difference(ended.values_list("a2a_id", flat=True))


def all_reported(agent: int, ids: Collection[str]) -> bool:
    """Whether the agent's reporter has told of every one of these tasks."""
    pks = list(TaskRow.objects.filter(agent=agent, a2a_id__among=ids).values_list("pk", flat=True))
    return len(pks) == len(ids) and all(REPORTER in task.sources for task in graph.folded(pks).values())


def open_windows(scope: Scope) -> QuerySet[TaskRow]:
    """The tasks with a pending cancel, but for those that are no longer tracked."""
    stopped = Follow.objects.filter(stopped=True, agent=OuterRef("agent"), a2a_id=OuterRef("a2a_id"))
    return visible_to(scope, TaskRow.objects).filter(~Exists(stopped), outcome="pending")


def callable_agents() -> list[Agent]:
    return list(Agent.objects.exclude(url=""))


def to_poll(agents: Collection[Agent]) -> dict[int, dict[str, PollReason]]:
    """The tasks to ask about, by agent."""
    reasons: dict[int, dict[str, PollReason]] = defaultdict(lambda: defaultdict(PollReason))
    pks = [agent.pk for agent in agents]
    follows = Follow.objects.filter(agent__among=pks)
    live = TaskRow.objects.filter(agent__among=pks, state__in=NOT_ENDED)
    closed = CheckRow.objects.filter(name="stream_closed_unresolved").values("task")
    kinds = {
        "watched": live.filter(agent__among=[agent.pk for agent in agents if agent.watch]),
        "followed": live.filter(a2a_id__in=follows.filter(followed=True).values("a2a_id")).filter(
            Exists(follows.filter(followed=True, agent=OuterRef("agent"), a2a_id=OuterRef("a2a_id")))
        ),
        "pending": live.filter(outcome="pending"),
        "closed": live.filter(pk__in=closed),
    }
    for kind, tasks in kinds.items():
        rows = tasks.order_by("-started_at").values_list("agent_id", "a2a_id", "last_at", "requested_at")
        for agent, task_id, last_at, requested_at in rows[:MOST_TASKS]:
            reason = reasons[agent][task_id]
            reason.last_at, reason.pending_since = last_at, requested_at
            reason.stream_closed |= kind == "closed"

    patience = Least(F("agent__stall_limit"), ASK_AFTER, output_field=BigIntegerField()) * SECOND
    # Spans give no state, so only the agent can say whether such a task runs, or ever was one.
    stateless = Q(state="unknown", last_at__gt=now() - _STATELESS_FOR)
    silent = live.filter(Q(quiet_since__isnull=False) | stateless, agent__watch=False)
    quiet = silent.annotate(since=Coalesce("quiet_since", "last_at")).filter(since__lte=now() - patience)
    for agent, task_id, since in quiet.order_by("-since").values_list("agent_id", "a2a_id", "since")[:MOST_TASKS]:
        reasons[agent].setdefault(task_id, PollReason(only_silent_since=since))

    for row in follows.filter(Q(followed=True) | Q(stopped=True) | Q(asked_at__isnull=False)):
        if row.stopped:
            reasons[row.agent_id].pop(row.a2a_id, None)
        elif row.followed:
            reasons[row.agent_id][row.a2a_id].followed = True
        if row.asked_at is not None:
            reasons[row.agent_id][row.a2a_id].asked_at = row.asked_at
    return {agent: dict(tasks) for agent, tasks in reasons.items() if tasks}

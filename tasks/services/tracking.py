"""Which tasks the dashboard asks agents about, and how the asking goes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from tasks.clock import now
from tasks.db import hints
from tasks.db.wakeup import Wakeup
from tasks.eventlog.record import decide
from tasks.models.agents import Agent
from tasks.models.derived import CheckRow
from tasks.models.log import TaskRow
from tasks.models.outbox import Follow, Watch
from tasks.queries import graph
from tasks.rules.events import NOT_ENDED, Decision, Event
from tasks.rules.lifecycle import TRACKING, is_stopped
from tasks.rules.task import Task
from tasks.rules.units import Time
from tasks.services.refusals import NoAgentUrl, TaskEnded, TaskUnknown
from tasks.wire.text import clean

MOST_TASKS = 10_000  # Of each kind that is wanted, the newest.

wakeup = Wakeup()


class Tracking(NamedTuple):
    can_ask: bool
    stopped: bool
    asking: bool
    checked_at: Time | None
    problem: str


@dataclass(slots=True)
class Want:
    """Why a task is to be asked about."""

    last_at: Time | None = None
    pending_since: Time | None = None
    followed: bool = False
    stream_closed: bool = False
    asked_at: Time | None = None


class Look(NamedTuple):
    """How a GetTask went."""

    agent: int
    task_id: str
    at: Time
    problem: str
    answers: Time | None  # the `asked_at` that it was made for


def follow(agent: str, task_id: str) -> None:
    task_id, limit = task_id.strip(), settings.LIMITS.name
    if not task_id or len(task_id) > limit or task_id != clean(task_id):
        raise ValueError(f"A task id is text of 1 to {limit} characters.")
    row = Agent.objects.filter(name=agent).exclude(url="").first()
    if row is None:
        raise NoAgentUrl(agent)
    _set(row.pk, task_id, followed=True, asked_at=now())


def keep_following(agent: int, task_id: str) -> None:
    _set(agent, task_id, followed=True)


def unfollow(agent: str, task_id: str) -> None:
    Follow.objects.filter(agent__name=agent, a2a_id=clean(task_id)).update(followed=False, asked_at=None)


def followed(agent: str) -> list[Follow]:
    return list(Follow.objects.filter(agent__name=agent, followed=True).order_by("pk"))


def watch_status(agent: str) -> Watch | None:
    return Watch.objects.filter(agent__name=agent).first()


def ask_now(pk: int) -> None:
    row = _row(pk)
    if not row.agent.url:
        raise NoAgentUrl(row.agent.name)
    _set(row.agent_id, row.a2a_id, asked_at=now())
    hints.announce([pk])


def stop_tracking(pk: int, by: str, reason: str) -> None:
    """Stop asking about a task. Its state stays what the agent last said."""
    _decide_tracking(pk, True, by, reason)


def resume_tracking(pk: int, by: str, reason: str) -> None:
    _decide_tracking(pk, False, by, reason)


def restore_tracking(events: Iterable[Event]) -> None:
    """Act on the tracking decisions among imported events, once they are recorded."""
    decided = {(e.agent, e.task_id) for e in events if type(e.body) is Decision and e.body.kind == TRACKING}
    for agent, task_id in decided:
        for row in TaskRow.objects.filter(agent__name=agent, a2a_id=task_id, ended_at=None).only("agent", "a2a_id"):
            _set(row.agent_id, row.a2a_id, stopped=is_stopped(graph.folded([row.pk])[row.pk]))


def tracking(pk: int) -> Tracking:
    row = _row(pk)
    note = Follow.objects.filter(agent=row.agent_id, a2a_id=row.a2a_id).first() or Follow()
    return Tracking(bool(row.agent.url), note.stopped, note.asked_at is not None, note.checked_at, note.problem)


def known(agent: int, task_id: str) -> Task | None:
    pks = list(TaskRow.objects.filter(agent=agent, a2a_id=task_id).values_list("pk", flat=True))
    return graph.folded(pks).get(pks[0]) if pks else None


def not_ended(agent: int, ids: Collection[str]) -> set[str]:
    """Those of the ids whose end is not recorded, the unknown among them."""
    ended = TaskRow.objects.filter(agent=agent, a2a_id__among=ids, ended_at__isnull=False)
    return set(ids).difference(ended.values_list("a2a_id", flat=True))


def callable_agents() -> list[Agent]:
    return list(Agent.objects.exclude(url=""))


def wanted(agents: Collection[Agent]) -> dict[int, dict[str, Want]]:
    """The tasks to ask about, by agent."""
    wants: dict[int, dict[str, Want]] = defaultdict(lambda: defaultdict(Want))
    pks = [agent.pk for agent in agents]
    notes = Follow.objects.filter(agent__among=pks)
    ended = TaskRow.objects.filter(agent=OuterRef("agent"), a2a_id=OuterRef("a2a_id"), ended_at__isnull=False)
    if finished := list(notes.filter(Exists(ended), asked_at=None).values_list("pk", flat=True)):
        Follow.objects.filter(pk__among=finished, asked_at=None).delete()

    live = TaskRow.objects.filter(agent__among=pks, state__in=NOT_ENDED)
    closed = CheckRow.objects.filter(name="stream_closed_unresolved").values("task")
    kinds = {
        "watched": live.filter(agent__among=[agent.pk for agent in agents if agent.watch]),
        "followed": live.filter(a2a_id__in=notes.filter(followed=True).values("a2a_id")).filter(
            Exists(notes.filter(followed=True, agent=OuterRef("agent"), a2a_id=OuterRef("a2a_id")))
        ),
        "pending": live.filter(outcome="pending"),
        "closed": live.filter(pk__in=closed),
    }
    for kind, tasks in kinds.items():
        rows = tasks.order_by("-started_at").values_list("agent_id", "a2a_id", "last_at", "requested_at")
        for agent, task_id, last_at, requested_at in rows[:MOST_TASKS]:
            want = wants[agent][task_id]
            want.last_at, want.pending_since = last_at, requested_at
            want.stream_closed |= kind == "closed"

    for note in notes.filter(Q(followed=True) | Q(stopped=True) | Q(asked_at__isnull=False)):
        if note.stopped:
            wants[note.agent_id].pop(note.a2a_id, None)
        elif note.followed:
            wants[note.agent_id][note.a2a_id].followed = True
        if note.asked_at is not None:
            wants[note.agent_id][note.a2a_id].asked_at = note.asked_at
    return {agent: dict(tasks) for agent, tasks in wants.items() if tasks}


def note(looks: Collection[Look], watches: Iterable[Watch]) -> None:
    rows = [
        Follow(agent_id=look.agent, a2a_id=look.task_id, checked_at=look.at, problem=look.problem) for look in looks
    ]
    with transaction.atomic():
        changes, identity = ["checked_at", "problem"], ["agent", "a2a_id"]
        Follow.objects.bulk_create(rows, 500, update_conflicts=True, update_fields=changes, unique_fields=identity)
        ids = defaultdict(list)
        for look in looks:
            ids[look.agent].append(look.task_id)
            if look.answers is not None:
                Follow.objects.filter(agent=look.agent, a2a_id=look.task_id, asked_at=look.answers).update(
                    asked_at=None
                )
        for watch in watches:
            watch.save()
        _announce(ids)


def _announce(ids: Mapping[int, Collection[str]]) -> None:
    for agent, task_ids in ids.items():
        hints.announce(TaskRow.objects.filter(agent=agent, a2a_id__among=task_ids).values_list("pk", flat=True))


def _decide_tracking(pk: int, stopped: bool, by: str, reason: str) -> None:
    with transaction.atomic():
        list(TaskRow.objects.select_for_update().filter(pk=pk).values_list("pk"))
        row = _row(pk)
        if row.ended_at is not None:
            raise TaskEnded(row.state)
        if is_stopped(graph.folded([pk])[pk]) != stopped:
            value = "stopped" if stopped else "resumed"
            decide(row.agent.name, row.a2a_id, Decision(TRACKING, value=value, by=clean(by), reason=clean(reason)))
        _set(row.agent_id, row.a2a_id, stopped=stopped)


def _row(pk: int) -> TaskRow:
    row = TaskRow.objects.select_related("agent").defer("folded", "arrivals").filter(pk=pk).first()
    if row is None:
        raise TaskUnknown
    return row


def _set(agent: int, task_id: str, **fields: object) -> None:
    row = Follow(agent_id=agent, a2a_id=task_id, **fields)
    Follow.objects.bulk_create([row], update_conflicts=True, update_fields=fields, unique_fields=["agent", "a2a_id"])
    wakeup.wake_on_commit()

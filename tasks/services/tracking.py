"""Changing which tasks the dashboard asks agents about. Each action returns False if it was so already."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from tasks.clock import now
from tasks.db import hints
from tasks.db.wakeup import Wakeup
from tasks.eventlog import folding
from tasks.eventlog.record import decide
from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.models.outbox import CANCEL, Attempt, Follow, Result, Watch
from tasks.queries import graph
from tasks.queries.agents import owner_named
from tasks.queries.tasks import task_named
from tasks.rules.access import Principal
from tasks.rules.events import Decision, Event
from tasks.rules.lifecycle import is_stopped
from tasks.rules.refusals import INVALID, Refused, no_url, task_ended
from tasks.rules.task import TRACKING
from tasks.rules.units import Time
from tasks.services import audit
from tasks.services.validation import checked_reason
from tasks.wire.text import clean

WITHDRAWN = "Withdrawn when tracking was stopped."

wakeup = Wakeup()


class PollResult(NamedTuple):
    """How a GetTask went."""

    agent: int
    task_id: str
    at: Time
    problem: str
    answers: Time | None  # the `asked_at` that it was made for


@transaction.atomic
def follow(principal: Principal, agent: str, task_id: str) -> bool:
    """Poll a task until it ends. It need not be known here yet."""
    principal.require("operator")
    task_id, limit = task_id.strip(), settings.LIMITS.name
    if not task_id or len(task_id) > limit or task_id != clean(task_id):
        raise Refused(f"A task id is text of 1 to {limit} characters.", INVALID)
    owner = _reachable(principal, agent)
    changed = _locked(owner, task_id).filter(followed=False).update(followed=True, asked_at=now())
    return _audited(changed, principal, "task.follow", owner.name, task_id)


@transaction.atomic
def unfollow(principal: Principal, agent: str, task_id: str) -> bool:
    principal.require("operator")
    owner = owner_named(principal.agents, agent)
    rows = Follow.objects.filter(agent=owner, a2a_id=clean(task_id), followed=True)
    return _audited(rows.update(followed=False, asked_at=None), principal, "task.unfollow", owner.name, task_id)


@transaction.atomic
def ask_now(principal: Principal, agent: str, task_id: str) -> bool:
    """Poll a task once, even if it has ended or is no longer tracked."""
    principal.require("operator")
    view = task_named(principal.agents, agent, task_id)
    task = view.task
    changed = _locked(_reachable(principal, task.agent), task.id).filter(asked_at=None).update(asked_at=now())
    hints.announce([view.pk])
    return _audited(changed, principal, "task.ask", task.agent, task.id)


def stop_tracking(principal: Principal, agent: str, task_id: str, reason: str) -> bool:
    """Stop asking about a task, and withdraw a queued cancel. Its state stays what the agent last said."""
    principal.require("operator")
    return _decide(principal, agent, task_id, True, checked_reason(reason))


def resume_tracking(principal: Principal, agent: str, task_id: str, reason: str = "") -> bool:
    principal.require("operator")
    return _decide(principal, agent, task_id, False, checked_reason(reason, required=False))


def set_stopped(agent: Agent, task_id: str, stopped: bool, by: str, reason: str) -> None:
    """For other services, which hold the task's lock and write their own audit entry."""
    decide(agent.name, task_id, Decision(TRACKING, value="stopped" if stopped else "resumed", by=by, reason=reason))
    _set(agent.pk, task_id, stopped=stopped)


def keep_following(agent: int, task_id: str) -> None:
    _set(agent, task_id, followed=True)


def restore_tracking(events: Iterable[Event]) -> None:
    """Act on the tracking decisions among imported events, once they are recorded."""
    decided = {(e.agent, e.task_id) for e in events if type(e.body) is Decision and e.body.kind == TRACKING}
    for agent, task_id in decided:
        for row in TaskRow.objects.filter(agent__name=agent, a2a_id=task_id, ended_at=None).only("agent", "a2a_id"):
            _set(row.agent_id, row.a2a_id, stopped=is_stopped(graph.folded([row.pk])[row.pk]))


def forget_ended() -> None:
    """Drop the rows of tasks that have ended, unless someone still waits for an answer."""
    ended = TaskRow.objects.filter(agent=OuterRef("agent"), a2a_id=OuterRef("a2a_id"), ended_at__isnull=False)
    if finished := list(Follow.objects.filter(Exists(ended), asked_at=None).values_list("pk", flat=True)):
        Follow.objects.filter(pk__among=finished, asked_at=None).delete()


def save_polls(polls: Collection[PollResult], watches: Iterable[Watch]) -> None:
    rows = [
        Follow(agent_id=poll.agent, a2a_id=poll.task_id, checked_at=poll.at, problem=poll.problem) for poll in polls
    ]
    with transaction.atomic():
        changes, identity = ["checked_at", "problem"], ["agent", "a2a_id"]
        Follow.objects.bulk_create(rows, 500, update_conflicts=True, update_fields=changes, unique_fields=identity)
        ids = defaultdict(list)
        for poll in polls:
            ids[poll.agent].append(poll.task_id)
            if poll.answers is not None:
                Follow.objects.filter(agent=poll.agent, a2a_id=poll.task_id, asked_at=poll.answers).update(
                    asked_at=None
                )
        for watch in watches:
            watch.save()
        for agent, task_ids in ids.items():
            hints.announce(TaskRow.objects.filter(agent=agent, a2a_id__among=task_ids).values_list("pk", flat=True))


@transaction.atomic
def _decide(principal: Principal, agent: str, task_id: str, stopped: bool, reason: str) -> bool:
    [locked] = folding.lock([task_named(principal.agents, agent, task_id).pk])
    task = locked.task
    changed = is_stopped(task) != stopped
    # A repeat is answered as one even after the end.
    if task.ended_at is not None and (changed or not task.decided(TRACKING)):
        raise task_ended(task.state)
    if changed:
        set_stopped(locked.agent, task.id, stopped, clean(principal.name), reason)
        if stopped:
            _withdraw_cancel(locked.pk)
    return _audited(changed, principal, "tracking.stop" if stopped else "tracking.resume", task.agent, task.id, reason)


def withdrawn(in_doubt: bool) -> str:
    fate = "It is not known whether it arrived" if in_doubt else "It never reached the agent"
    return f"{WITHDRAWN} {fate}, and it will not be sent again."


def _withdraw_cancel(pk: int) -> None:
    for attempt in Attempt.objects.select_for_update().filter(task=pk, open=True, purpose=CANCEL):
        attempt.in_doubt |= bool(attempt.owner)  # It is being sent at this moment.
        attempt.result = Result.NO_ANSWER if attempt.in_doubt else Result.UNNEEDED
        attempt.detail = withdrawn(attempt.in_doubt)
        attempt.open, attempt.owner, attempt.answered_at = False, "", now()
        attempt.save()


def _audited(changed: int, principal: Principal, action: str, agent: str, task_id: str, reason: str = "") -> bool:
    if changed:
        audit.log(principal, action, f"{agent}/{task_id}", reason)
    return bool(changed)


def _reachable(principal: Principal, name: str) -> Agent:
    if not (agent := owner_named(principal.agents, name)).url:
        raise no_url(agent.name)
    return agent


def _locked(agent: Agent, task_id: str) -> QuerySet[Follow]:
    """The task's row, created if need be. The upsert locks it, so two calls at once take turns."""
    identity = ["agent", "a2a_id"]
    row = Follow(agent=agent, a2a_id=task_id)
    Follow.objects.bulk_create([row], update_conflicts=True, update_fields=["a2a_id"], unique_fields=identity)
    wakeup.wake_on_commit()
    return Follow.objects.filter(agent=agent, a2a_id=task_id)


def _set(agent: int, task_id: str, **fields: object) -> None:
    row = Follow(agent_id=agent, a2a_id=task_id, **fields)
    Follow.objects.bulk_create([row], update_conflicts=True, update_fields=fields, unique_fields=["agent", "a2a_id"])
    wakeup.wake_on_commit()

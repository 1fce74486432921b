"""Requests to cancel. Each is an event and a row of the outbox, stored together before anything is sent."""

import uuid
from collections import defaultdict
from collections.abc import Collection

from django.db import transaction

from tasks.clock import now
from tasks.db.wakeup import Wakeup
from tasks.eventlog import folding
from tasks.eventlog.record import Batch, own_event, record
from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.models.outbox import CANCEL, Attempt
from tasks.rules import lifecycle
from tasks.rules.events import Event
from tasks.rules.task import Task
from tasks.rules.units import SECOND
from tasks.services import tracking
from tasks.services.refusals import CannotCancel, NoAgentUrl, TaskEnded, TaskUnknown
from tasks.wire.text import clean

EXPIRY = 600 * SECOND  # Sent any later, a request would surprise whoever made it.
_AT_ONCE = 500  # A transaction of this many tasks keeps other writers waiting only briefly.
_LONGEST_NONCE = 200

wakeup = Wakeup()


def request_cancel(agent: str, task_id: str, by: str, reason: str, nonce: str | None = None) -> Attempt:
    found = TaskRow.objects.filter(agent__name=clean(agent), a2a_id=clean(task_id))
    pk = found.values_list("pk", flat=True).first()
    if pk is None:
        raise TaskUnknown
    outcome = request_cancels([pk], by, reason, nonce)[pk]
    if isinstance(outcome, CannotCancel):
        raise outcome
    return outcome


def request_cancels(
    pks: Collection[int], by: str, reason: str, nonce: str | None = None
) -> dict[int, Attempt | CannotCancel]:
    """An open attempt, or one with this nonce, stands for a repeated request."""
    outcomes: dict[int, Attempt | CannotCancel] = {pk: TaskUnknown() for pk in pks}
    waiting, nonce = list(outcomes), clean(nonce[:_LONGEST_NONCE]) if nonce else None
    for start in range(0, len(waiting), _AT_ONCE):
        with transaction.atomic():
            outcomes |= _request(waiting[start : start + _AT_ONCE], clean(by), clean(reason), nonce)
            wakeup.wake_on_commit()
    return outcomes


def attempts(pk: int) -> list[Attempt]:
    return list(Attempt.objects.filter(task=pk, purpose=CANCEL).order_by("pk"))


def _request(pks: list[int], by: str, reason: str, nonce: str | None) -> dict[int, Attempt | CannotCancel]:
    tasks = _lock(pks)  # Two people at once take turns here, and the second finds the attempt of the first.
    earlier = list(Attempt.objects.filter(task__among=pks, purpose=CANCEL))
    same_form = {attempt.task_id: attempt for attempt in earlier if nonce and attempt.nonce == nonce}
    still_open = {attempt.task_id: attempt for attempt in earlier if attempt.open}
    at = now()
    outcomes: dict[int, Attempt | CannotCancel] = {}
    new: list[Attempt] = []
    events: list[Event] = []
    for pk, (agent, task) in tasks.items():
        if repeated := same_form.get(pk) or (task.ended_at is None and still_open.get(pk)):
            repeated.repeat, outcomes[pk] = True, repeated
        elif task.ended_at is not None:
            outcomes[pk] = TaskEnded(task.state)
        elif not agent.url:
            outcomes[pk] = NoAgentUrl(agent.name)
        else:
            request_id = str(uuid.uuid4())
            outcomes[pk] = attempt = Attempt(request_id=request_id, agent=agent, task_id=pk, nonce=nonce)
            attempt.by, attempt.reason, attempt.requested_at, attempt.expires_at = by, reason, at, at + EXPIRY
            new.append(attempt)
            events.append(own_event(agent.name, task.id, {"cancelRequest": {"by": by, "reason": reason}}, request_id))
            if lifecycle.is_stopped(task):
                tracking.resume_tracking(pk, by, "A cancel was requested again.")
    if new:
        record(Batch(events, received=at))
        Attempt.objects.bulk_create(new)
    if backing_off := [attempt.pk for attempt in still_open.values() if attempt.due_at > at]:
        Attempt.objects.filter(pk__among=backing_off).update(due_at=0)
    return outcomes


def _lock(pks: list[int]) -> dict[int, tuple[Agent, Task]]:
    ids = defaultdict(list)
    for agent_pk, task_id in TaskRow.objects.filter(pk__among=pks).values_list("agent_id", "a2a_id"):
        ids[agent_pk].append(task_id)
    opened = folding.open_tasks({agent: ids[agent.pk] for agent in Agent.objects.filter(pk__among=ids.keys())})
    return {each.pk: (each.agent, each.task) for each in opened.values()}

"""Messages in the outbox. Each is sent under one id, and the task that it starts is recorded and followed."""

import json
from typing import Any

from django.db import transaction
from django.utils.module_loading import import_string

from tasks.clock import now
from tasks.db import hints
from tasks.eventlog.record import Batch, record
from tasks.models.agents import Agent
from tasks.models.derived import MessageRow
from tasks.models.log import TaskRow
from tasks.models.outbox import CANCEL, Attempt, Result
from tasks.services import tracking
from tasks.services.cancels import EXPIRY, wakeup
from tasks.services.refusals import NoAgentUrl
from tasks.wire.text import clean

# By purpose: the dotted path of `callback(attempt, stage)`. It runs once for each of the stages "started", "ended",
# "answered" and "failed" that comes about, in the transaction that records the stage.
CALLBACKS: dict[str, str] = dict.fromkeys(("compensation", "resume", "redo"), "tasks.services.follow_ups.heard")


def send_message(
    agent: str,
    message: dict[str, Any],
    *,
    message_id: str,
    purpose: str,
    about: int,
    by: str,
    reason: str,
    context: dict[str, Any],
) -> Attempt:
    """`message` is A2A 1.0 JSON. A message id that is already stored stands for a repeated request."""
    to = Agent.objects.filter(name=agent).exclude(url="").first()
    if to is None:
        raise NoAgentUrl(agent)
    fields = {
        "purpose": purpose,
        "agent": to,
        "task_id": about,
        "by": clean(by),
        "reason": clean(reason),
        "requested_at": now(),
        "expires_at": now() + EXPIRY,
        "message": json.dumps({**message, "messageId": message_id, "role": "ROLE_USER"}),
        "context": context,
    }
    attempt, created = Attempt.objects.get_or_create(request_id=message_id, defaults=fields)
    attempt.repeat = not created
    hints.announce([about])
    wakeup.wake_on_commit()
    return attempt


def send_again(pk: int) -> bool:
    """Reopen a message that is not known to have started anything."""
    failed = Attempt.objects.filter(pk=pk, open=False).exclude(purpose=CANCEL).exclude(result=Result.ACCEPTED)
    reopened = failed.update(open=True, result="", detail="", tries=0, due_at=0, expires_at=now() + EXPIRY)
    hints.announce(Attempt.objects.filter(pk=pk).values_list("task_id", flat=True))
    wakeup.wake_on_commit()
    return bool(reopened)


def task_with_message(attempt: Attempt) -> str | None:
    """The task that another source has shown to hold this message."""
    since = TaskRow.objects.filter(agent=attempt.agent_id, last_at__gte=attempt.requested_at - EXPIRY).values("pk")
    holders = MessageRow.objects.filter(task__in=since, message_id=attempt.request_id)
    return holders.values_list("task__a2a_id", flat=True).first()


def accept(attempt: Attempt, answer: Batch, detail: str) -> None:
    """Record the agent's answer, and the task that it names. A known answer counts even if the claim was lost."""
    (event,) = answer.events
    with transaction.atomic():
        record(answer)
        mine = Attempt.objects.select_for_update().filter(pk=attempt.pk).exclude(result=Result.ACCEPTED).first()
        if mine is None:
            return
        mine.open, mine.owner, mine.message = False, "", ""
        mine.result, mine.detail, mine.answered_at = Result.ACCEPTED, detail, now()
        mine.started = TaskRow.objects.filter(agent=mine.agent_id, a2a_id=event.task_id or "").first()
        mine.awaits_end = mine.started is not None
        mine.save()
        if mine.started:
            tracking.keep_following(mine.agent_id, mine.started.a2a_id)
        call_back(mine, "started" if mine.started else "answered")
        hints.announce([mine.task_id])


def newly_ended() -> list[int]:
    return list(Attempt.objects.filter(awaits_end=True, started__ended_at__isnull=False).values_list("pk", flat=True))


def conclude(pk: int) -> None:
    """Tell of the end of the task that a message started."""
    with transaction.atomic():
        attempt = Attempt.objects.get(pk=pk)
        # Tasks are locked before rows of the outbox everywhere, and a callback records events of these two.
        tasks = TaskRow.objects.filter(pk__in=[attempt.task_id, attempt.started_id]).order_by("agent_id", "a2a_id")
        list(tasks.select_for_update().values_list("pk"))
        if Attempt.objects.filter(pk=pk, awaits_end=True).update(awaits_end=False):
            attempt.awaits_end = False
            call_back(attempt, "ended")
            hints.announce([attempt.task_id])


def call_back(attempt: Attempt, stage: str) -> None:
    if path := CALLBACKS.get(attempt.purpose):
        import_string(path)(attempt, stage)

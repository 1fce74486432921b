"""Puts messages in the outbox. Each keeps one id, however often it is sent."""

import json
from typing import Any

from tasks.clock import now
from tasks.db import hints
from tasks.models.agents import Agent
from tasks.models.derived import MessageRow
from tasks.models.log import TaskRow
from tasks.models.outbox import CANCEL, Attempt, Result
from tasks.rules.refusals import no_url
from tasks.services.cancels import EXPIRY, wakeup
from tasks.wire.text import clean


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
        raise no_url(agent)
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

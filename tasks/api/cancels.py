"""Asking an agent to cancel a task, and seeing what came back."""

from typing import Any

from django.db import transaction
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.reading import NO_SUCH_TASK, task_named
from tasks.models.outbox import Attempt
from tasks.queries import tasks
from tasks.rules.units import rfc3339
from tasks.services import audit
from tasks.services import cancels as cancel_service
from tasks.wire.text import clean

router = Router(auth=Needs("viewer"), tags=["Cancels"])


class CancelRequest(Schema):
    agent: str
    taskId: str
    reason: str = Field("", max_length=2000)


class CancelAttempt(Schema):
    requestId: str
    by: str
    reason: str
    requestedAt: str
    open: bool = Field(description="Whether it is still being sent, or its answer awaited.")
    result: str | None = Field(description="accepted, refused, not_found, unreachable, no_answer, expired or unneeded")
    detail: str


class CancelStored(CancelAttempt):
    repeat: bool = Field(description="An earlier request is still open. This is that one; nothing more was stored.")


class CancelAttempts(Schema):
    cancels: list[CancelAttempt]


@router.post("cancels", auth=Needs("operator"), response={202: CancelStored, **errors(404, 409, 422)})
def request_cancel(request: Request, wanted: CancelRequest) -> Status[dict[str, Any]]:
    """202 says that the request is stored, not that the task has stopped: its state says that.

    409: the task has ended. 422: its agent has no URL.
    """
    view = tasks.get_task(wanted.agent, wanted.taskId, request.principal.agents)
    if view is None:
        raise HttpError(404, NO_SUCH_TASK)
    task, reason = view.task, clean(wanted.reason)
    try:
        with transaction.atomic():
            attempt = cancel_service.request_cancel(task.agent, task.id, request.principal.name, reason)
            if not attempt.repeat:
                audit.log(request.principal, "cancel.request", f"{task.agent}/{task.id}", reason)
    except cancel_service.CannotCancel as error:
        status = (
            409
            if isinstance(error, cancel_service.TaskEnded)
            else 422
            if isinstance(error, cancel_service.NoAgentUrl)
            else 404
        )
        raise HttpError(status, str(error)) from None
    return Status(202, _described(attempt) | {"repeat": attempt.repeat})


@router.get("cancels", response={200: CancelAttempts, **errors(404)})
def list_cancels(request: Request, agent: str, taskId: str) -> dict[str, Any]:
    """The requests made through this dashboard for one task, oldest first."""
    return {
        "cancels": [_described(attempt) for attempt in cancel_service.attempts(task_named(request, agent, taskId).pk)]
    }


def _described(attempt: Attempt) -> dict[str, Any]:
    return {
        "requestId": attempt.request_id,
        "by": attempt.by,
        "reason": attempt.reason,
        "requestedAt": rfc3339(attempt.requested_at),
        "open": attempt.open,
        "result": attempt.result or None,
        "detail": attempt.detail,
    }

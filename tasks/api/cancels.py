"""Asking an agent to cancel a task, and seeing what came back."""

from typing import Any

from ninja import Field, Router, Schema, Status

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.derived import freshness
from tasks.models.bulk import BulkCancel
from tasks.models.outbox import Attempt
from tasks.queries import cancels as queries
from tasks.queries.bulk_cancels import main_attempt
from tasks.queries.tasks import refs, task_named
from tasks.rules.targets import Role
from tasks.rules.units import rfc3339
from tasks.services import cancels
from tasks.services.validation import LONGEST_REASON

router = Router(auth=Needs("viewer"), tags=["Cancels"])


class TaskName(Schema):
    agent: str
    taskId: str


class CancelRequest(TaskName):
    reason: str = Field("", max_length=LONGEST_REASON)
    delegates: bool = Field(False, description="Also cancel its running delegates, at any depth.")
    dependents: bool = Field(False, description="Also cancel the running tasks that this would put at risk.")
    seen: str = Field("", description="From `GET /cancels/related`. 409 if those tasks have changed since.")
    requestId: str = Field("", max_length=100, description="Your name for this call. The same again sends nothing.")


class RelatedTasks(Schema):
    delegates: list[TaskName] = Field(description="Those that are still running.")
    dependents: list[TaskName] = Field(description="Those that are still running, and are not delegates.")
    hiddenDelegates: int = Field(description="Running, but outside your access. They are never asked.")
    unknownDelegates: int = Field(description="Named in a delegation and never heard of. They may be running.")
    seen: str


class CancelAttempt(Schema):
    requestId: str | None = Field(description="The dashboard's own id. Null if only related tasks could be asked.")
    by: str
    reason: str
    requestedAt: str
    open: bool = Field(description="Whether it is still being sent, or its answer awaited.")
    result: str | None = Field(description="accepted, refused, not_found, unreachable, no_answer, expired or unneeded")
    detail: str


class CancelStored(CancelAttempt):
    repeat: bool = Field(description="This is an earlier request, and nothing more was stored.")
    bulkCancel: int | None = Field(description="If other tasks were included: the id for `GET /bulk-cancels/{id}`.")
    behind: bool = Field(description="Recent events were still being linked, so a related task may have been missed.")


class CancelAttempts(Schema):
    cancels: list[CancelAttempt]


@router.post("cancels", auth=Needs("operator"), response={202: CancelStored, **errors(404, 409, 422)})
def request_cancel(request: Request, wanted: CancelRequest) -> Status[dict[str, Any]]:
    """202 says that the request is stored, not that the task has stopped: its state says that.

    409: the task has ended. 422: its agent has no URL. Neither is given if other tasks are included: those are
    still asked, and the bulk cancel has each outcome.
    """
    roles: list[Role] = ["delegate"] if wanted.delegates else []
    if wanted.dependents:
        roles.append("dependent")
    requested = cancels.request_with_related(
        request.principal, wanted.agent, wanted.taskId, wanted.reason, roles, wanted.requestId, wanted.seen
    )
    stored = requested.stored
    described, bulk = (_described(stored), None) if isinstance(stored, Attempt) else (_of_bulk(stored), stored.pk)
    return Status(202, described | {"repeat": requested.repeat, "bulkCancel": bulk, "behind": requested.behind})


@router.get("cancels/related", response={200: RelatedTasks, **errors(404)})
def list_related(request: Request, agent: str, taskId: str) -> dict[str, Any]:
    """The tasks that `delegates` and `dependents` would add to a cancel of this one."""
    scope = request.principal.agents
    found = queries.related(task_named(scope, agent, taskId, freshness.for_answer).pk, scope)
    named = refs([*found.delegates.pks, *found.dependents.pks], scope)
    return {
        "delegates": [{"agent": named[pk].agent, "taskId": named[pk].id} for pk in found.delegates.pks],
        "dependents": [{"agent": named[pk].agent, "taskId": named[pk].id} for pk in found.dependents.pks],
        "hiddenDelegates": found.delegated.hidden_running,
        "unknownDelegates": len(found.delegated.unknown),
        "seen": found.seen,
    }


@router.get("cancels", response={200: CancelAttempts, **errors(404)})
def list_cancels(request: Request, agent: str, taskId: str) -> dict[str, Any]:
    """The requests made through this dashboard for one task, oldest first."""
    return {
        "cancels": [
            _described(attempt) for attempt in queries.attempts(task_named(request.principal.agents, agent, taskId).pk)
        ]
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


def _of_bulk(bulk: BulkCancel) -> dict[str, Any]:
    if attempt := main_attempt(bulk):
        return _described(attempt)
    asked = {"by": bulk.by, "reason": bulk.reason, "requestedAt": rfc3339(bulk.requested_at)}
    detail = "The task had ended, or its agent has no URL. The other tasks were asked."
    return {"requestId": None, **asked, "open": False, "result": None, "detail": detail}

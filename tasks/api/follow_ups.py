"""Undo, resume and redo. Each has a GET for what would be sent, and a POST that sends it."""

from collections.abc import Callable
from typing import Any

from ninja import Field, Router, Schema, Status

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import task_named
from tasks.api.schemas import Confirmation, Done, Repeatable, TaskName, task_name
from tasks.queries import compensations, redos, resumes
from tasks.queries.follow_ups import Draft, latest
from tasks.queries.tasks import TaskView
from tasks.rules.follow_ups import COMPENSATION, REDO, RESUME
from tasks.rules.refusals import Refused
from tasks.rules.units import rfc3339
from tasks.services import follow_ups

router = Router(auth=Needs("operator"), tags=["Undo, resume and redo"])


class UndoRequest(Confirmation, Repeatable):
    effect: str = Field(description="Its `reference` in GET /effects.")


class RedoRequest(Confirmation, Repeatable):
    text: str = Field("", description="For the agent. Required if the task's own request was never reported.")


class ResumeRequest(RedoRequest):
    artifacts: list[str] | None = Field(None, description="The ids to carry. Null carries those that are suggested.")


class FollowUp(Schema):
    stage: str = Field(description="requested, started, completed, failed, or unconfirmed: it may have been done.")
    canceled: bool = Field(description="It counts as failed only because the task that it started was canceled.")
    by: str
    at: str = Field(description="When it reached this stage.")
    task: TaskName | None = Field(description="The task that it started.")
    problem: str | None


class FollowUpStored(Done):
    latest: FollowUp


class Preview(Schema):
    latest: FollowUp | None = Field(description="How the last one that was asked for stands.")
    obstacle: str | None = Field(None, description="Why it cannot be sent now. The fields below are then null.")
    to: str | None = None
    message: dict[str, Any] | None = Field(None, description="A2A 1.0 JSON. It gets its id and role when it is stored.")
    seen: str | None = None


class CarriedArtifact(Schema):
    taskId: str
    artifactId: str
    name: str
    bytes: int
    suggested: bool
    obstacle: str | None = Field(description="Why it cannot be carried.")


class ResumePreview(Preview):
    artifacts: list[CarriedArtifact]


STORED = {202: FollowUpStored, **errors(404, 409)}


@router.get("undos", response={200: Preview, **errors(404)})
def preview_undo(request: Request, agent: str, taskId: str, effect: str) -> dict[str, Any]:
    """What an undo of this effect would send."""
    view, scope = task_named(request, agent, taskId), request.principal.agents
    preview = _preview(lambda: compensations.draft(view, compensations.plan(scope, view, effect)))
    return preview | _latest(request, view, COMPENSATION, effect)


@router.post("undos", response=STORED)
def undo_effect(request: Request, given: UndoRequest) -> Status[dict[str, Any]]:
    """Send an effect's compensating action. 202 says that the request is stored, not that the effect is undone."""
    task = (given.agent, given.taskId)
    sent = follow_ups.undo(request.principal, *task, given.effect, given.note, given.seen, given.requestId)
    return _stored(request, given, sent, COMPENSATION, given.effect)


@router.get("resumes", response={200: ResumePreview, **errors(404)})
def preview_resume(request: Request, agent: str, taskId: str, text: str = "") -> dict[str, Any]:
    """What a resume would send, with the suggested artifacts, and all that could be carried."""
    view, scope = task_named(request, agent, taskId), request.principal.agents
    artifacts = [
        {
            **artifact.origin,
            "name": artifact.name,
            "bytes": artifact.output.size,
            "suggested": artifact.suggested,
            "obstacle": artifact.obstacle or None,
        }
        for artifact in resumes.artifacts_of(scope, view)
    ]
    preview = _preview(lambda: resumes.draft(view, resumes.plan(scope, view), None, text))
    return preview | _latest(request, view, RESUME) | {"artifacts": artifacts}


@router.post("resumes", response=STORED)
def resume_task(request: Request, given: ResumeRequest) -> Status[dict[str, Any]]:
    """Start a new task from what survived of a canceled or failed one."""
    task, content = (given.agent, given.taskId), (given.text, given.artifacts)
    sent = follow_ups.resume(request.principal, *task, given.note, *content, given.seen, given.requestId)
    return _stored(request, given, sent, RESUME)


@router.get("redos", response={200: Preview, **errors(404)})
def preview_redo(request: Request, agent: str, taskId: str, text: str = "") -> dict[str, Any]:
    """What a redo would send."""
    view, scope = task_named(request, agent, taskId), request.principal.agents
    return _preview(lambda: redos.draft(view, redos.plan(scope, view), text)) | _latest(request, view, REDO)


@router.post("redos", response=STORED)
def redo_task(request: Request, given: RedoRequest) -> Status[dict[str, Any]]:
    """Send a warned task's request again, against the tasks that replaced those it rested on."""
    task = (given.agent, given.taskId)
    sent = follow_ups.redo(request.principal, *task, given.note, given.text, given.seen, given.requestId)
    return _stored(request, given, sent, REDO)


def _preview(make_draft: Callable[[], Draft]) -> dict[str, Any]:
    try:
        draft = make_draft()
    except Refused as error:  # Not a 409, since a script also asks in order to follow one that is under way.
        return {"obstacle": str(error)}
    return {"to": draft.agent, "message": draft.message, "seen": draft.seen}


def _stored(request: Request, given: Confirmation, sent: bool, kind: str, subject: str = "") -> Status[dict[str, Any]]:
    view = task_named(request, given.agent, given.taskId)
    return Status(202, _latest(request, view, kind, subject) | {"repeat": not sent})


def _latest(request: Request, view: TaskView, kind: str, subject: str = "") -> dict[str, Any]:
    last = latest(view.task, kind, subject, request.principal.agents)
    return {
        "latest": last
        and {
            "stage": "failed" if last.stage == "canceled" else last.stage,  # Scripts wait for one of the five.
            "canceled": last.stage == "canceled",
            "by": last.decided.decision.by,
            "at": rfc3339(last.decided.at),
            "task": last.task and task_name(last.task),
            "problem": last.problem or None,
        }
    }

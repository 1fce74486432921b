"""Which tasks the dashboard asks agents about: ask now, stop and resume tracking, follow and unfollow."""

from typing import Any

from ninja import Field, Router, Schema, Status

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import AboutTask, Done, time_text
from tasks.queries import tracking as queries
from tasks.queries.agents import owner_named
from tasks.queries.tasks import task_named
from tasks.rules.units import Time
from tasks.services import tracking
from tasks.services.validation import LONGEST_REASON

router = Router(auth=Needs("operator"), tags=["Tracking"])


class TrackingChange(AboutTask):
    reason: str = Field("", description=f"Needed to stop. At most {LONGEST_REASON:,} characters.")


class LastPoll(Schema):
    checkedAt: str | None = Field(description="When the agent was last asked, if that is on record.")
    problem: str | None = Field(description="Why that failed.")


class TrackingStatus(LastPoll):
    canAsk: bool = Field(description="Whether its agent has a URL.")
    stopped: bool
    asking: bool = Field(description="Someone asked for its state, and the answer is awaited.")


class FollowedTask(LastPoll):
    taskId: str


class FollowedTasks(Schema):
    tasks: list[FollowedTask]


@router.get("tracking", auth=Needs("viewer"), response={200: TrackingStatus, **errors(404)})
def get_tracking(request: Request, agent: str, taskId: str) -> dict[str, Any]:
    """Whether the dashboard asks the agent about this task, and how that last went."""
    found = queries.status(task_named(request.principal.agents, agent, taskId).pk)
    return {
        "canAsk": found.can_ask,
        "stopped": found.stopped,
        "asking": found.asking,
        **_last_poll(found.checked_at, found.problem),
    }


@router.post("tracking/ask", response={202: Done, **errors(404, 422)})
def ask_now(request: Request, task: AboutTask) -> Status[dict[str, bool]]:
    """Ask the agent for the task's state. `GET /tracking` tells when the answer has come."""
    return Status(202, {"repeat": not tracking.ask_now(request.principal, task.agent, task.taskId)})


@router.post("tracking/stop", response={200: Done, **errors(404, 409)})
def stop_tracking(request: Request, given: TrackingChange) -> dict[str, bool]:
    """Stop asking about a task. Its state stays what the agent last said. 409: it has ended."""
    return {"repeat": not tracking.stop_tracking(request.principal, given.agent, given.taskId, given.reason)}


@router.post("tracking/resume", response={200: Done, **errors(404, 409)})
def resume_tracking(request: Request, given: TrackingChange) -> dict[str, bool]:
    """Ask about the task again. 409: it has ended."""
    return {"repeat": not tracking.resume_tracking(request.principal, given.agent, given.taskId, given.reason)}


@router.get("tracking/followed", auth=Needs("viewer"), response={200: FollowedTasks, **errors(404)})
def list_followed(request: Request, agent: str) -> dict[str, Any]:
    """The agent's tasks that are followed by id. A task leaves the list when it ends."""
    followed = queries.followed(owner_named(request.principal.agents, agent).name)
    return {"tasks": [{"taskId": each.a2a_id, **_last_poll(each.checked_at, each.problem)} for each in followed]}


@router.post("tracking/follow", response={202: Done, **errors(404, 422)})
def follow_task(request: Request, task: AboutTask) -> Status[dict[str, bool]]:
    """Follow a task by its id until it ends. It need not be known here yet."""
    return Status(202, {"repeat": not tracking.follow(request.principal, task.agent, task.taskId)})


@router.post("tracking/unfollow", response={200: Done, **errors(404)})
def unfollow_task(request: Request, task: AboutTask) -> dict[str, bool]:
    """Stop following a task. What is known of it stays."""
    return {"repeat": not tracking.unfollow(request.principal, task.agent, task.taskId)}


def _last_poll(at: Time | None, problem: str) -> dict[str, str | None]:
    return {"checkedAt": time_text(at), "problem": problem or None}

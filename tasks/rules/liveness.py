"""Whether there is a task behind an id, and when it last showed that it was alive."""

from tasks.rules.digests import digest
from tasks.rules.events import (
    FILE,
    OPERATOR,
    OTLP,
    POLL,
    REPLY,
    REPORTER,
    WAITING,
    Call,
    CancelRequest,
    Event,
    Gap,
    Message,
    Snapshot,
    Spend,
    Status,
    StreamClosed,
)
from tasks.rules.task import Task
from tasks.rules.trail import Trail
from tasks.rules.units import Time

STALL_LIMIT = 1800  # seconds, unless the agent has its own
NOT_LIVE = frozenset({FILE, OPERATOR, OTLP})  # Spans never tell of an end, so their silence says nothing.
_NOT_THE_TASKS_DOING = (CancelRequest, StreamClosed, Gap)


def reply_id(event: Event) -> str | None:
    """For an agent's message that names no task and tells of spend: the id under which that spend is kept."""
    body = event.body
    if event.task_id is not None or type(body) is not Message or body.role != "agent":
        return None
    if not any(type(fact) is Spend or type(fact) is Call for fact in event.carried):
        return None
    return "message-" + digest((event.context_id, body.id))


def progress(task: Task, event: Event) -> tuple[object, ...] | None:
    """What an answer to our own question must change to be a sign of life. None for any other event."""
    if event.source not in (POLL, REPLY):
        return None
    outputs = [output.fingerprint for output in task.artifacts.values()]
    return task.state, task.status_timestamp, outputs, task.tokens, [each.total for each in task.ledgers.values()]


def heard(task: Task, event: Event, at: Time, state: str, before: tuple[object, ...] | None, trail: Trail) -> None:
    """Call after applying the event. `state` and `before`, its `progress`, are from before that."""
    body = event.body
    if type(body) in _NOT_THE_TASKS_DOING:
        return
    if task.lost_at is not None:
        task.lost_at, trail.notable = None, True
    if not task.has_state:
        task.has_state = type(body) is Status or type(body) is Snapshot
        if type(body) is Message and body.role == "agent" and task.replied_at is None:
            task.replied_at = at
        trail.notable |= task.replied_at is not None
    if before is not None:
        alive = before != progress(task, event)
    else:  # Only an answer or another state ends a wait.
        alive = state != task.state or state not in WAITING or (type(body) is Message and body.role == "user")
    if alive or task.quiet_since is None:
        task.quiet_since, task.quiet_step = at, task.step


def not_found(task: Task, at: Time, trail: Trail) -> None:
    if task.ended_at is not None or task.lost_at is not None:
        return
    task.lost_at, task.lost_step, trail.notable = at, task.step, True
    # The first reporter did not tell of an answer by message. It would have told of a task, unless it lost events.
    if REPORTER in task.sources and not (task.has_state or task.dropped or task.has_input or task.replied_at):
        task.replied_at = at


def quiet_since(task: Task) -> Time | None:
    """None for a task that cannot stall."""
    if task.ended_at is not None or task.is_bare_message or NOT_LIVE.issuperset(task.sources):
        return None
    return task.quiet_since

"""Reads the SDK's objects alike, whether they are protobuf messages (1.x) or pydantic models (0.3)."""

from typing import Any

from .events import as_dict

KINDS = {"Task": "task", "TaskStatusUpdateEvent": "statusUpdate", "TaskArtifactUpdateEvent": "artifactUpdate"}
ENDED = {"completed", "canceled", "failed", "rejected"}
RUNNING = {"submitted", "working"}
LONGEST_ID = 512

# By their numbers in a2a.proto.
_STATES = dict(
    enumerate(
        [
            "unknown",
            "submitted",
            "working",
            "completed",
            "failed",
            "canceled",
            "input-required",
            "rejected",
            "auth-required",
        ]
    )
)


def kind_of(event: Any) -> str | None:
    """The event's key in a StreamResponse; None for what belongs to no task."""
    return next((KINDS[cls.__name__] for cls in type(event).__mro__ if cls.__name__ in KINDS), None)


def task_id_of(kind: str, event: Any) -> str:
    return str(event.id if kind == "task" else event.task_id)


def state_of(event: Any) -> str:
    state = event.status.state
    return _STATES.get(state, "unknown") if isinstance(state, int) else str(state.value)


def message_for(task_id: str, message: Any) -> Any:
    """A caller's first message does not know its task yet."""
    return message if message.task_id == task_id else {**as_dict(message), "taskId": task_id}


def is_in_history(message: Any, kind: str, event: Any) -> bool:
    return kind == "task" and any(known.message_id == message.message_id for known in event.history or ())


def cancel_request(params: Any, by: str | None) -> tuple[dict[str, Any], str | None]:
    """The `cancelRequest` body, and the id under which its sender has already recorded it."""
    metadata = as_dict(params).get("metadata", {})
    reason, ours = metadata.get("reason"), metadata.get("taskwake")
    request_id = ours.get("requestId") if isinstance(ours, dict) else None
    body = {"taskId": params.id}
    if by:
        body["by"] = by[:LONGEST_ID]
    if reason and isinstance(reason, str):
        body["reason"] = reason[:2000]
    return body, request_id if isinstance(request_id, str) and 0 < len(request_id) <= LONGEST_ID else None

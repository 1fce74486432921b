"""The four bodies of A2A. Each reader returns the body, and the messages and metadata facts inside it."""

from collections.abc import Callable
from typing import Any, TypeAlias

from tasks.rules.events import Artifact, Body, Chunk, Message, Snapshot, Status
from tasks.wire import usage
from tasks.wire.errors import BadEvent, Note, PastLimit, left_out
from tasks.wire.fields import Object, read_flag, read_list, read_object, read_state
from tasks.wire.limits import Limits
from tasks.wire.messages import is_legacy_rest, read_message, read_task_type
from tasks.wire.own import in_metadata
from tasks.wire.parts import read_artifact
from tasks.wire.times import read_time

Reader: TypeAlias = Callable[[Object, Limits, list[Note]], tuple[Body, list[Body]]]

_MOST_NOTES = 10  # about the artifacts of one snapshot


def _task(task: Object, limits: Limits, notes: list[Note]) -> tuple[Body, list[Body]]:
    status, message = _status(task, notes)
    entries, history = _listed(task, "artifacts", notes), _listed(task, "history", notes)
    wrapped = bool(entries) and any(map(is_legacy_rest, (message, *history[:1])))
    artifacts = _artifacts(entries, limits, notes, wrapped)
    carried: list[Body] = []
    for index, entry in enumerate(history):
        carried += _carried_message(entry, "task", f"history[{index}]", limits, notes)
    current = [] if message is None else _carried_message(message, "task", "status.message", limits, notes)
    carried += current
    message_id = next((fact.id for fact in current if type(fact) is Message), None)

    task_type = None
    if type(task.get("metadata")) is dict:
        skipped: list[BadEvent] = []
        task_type = read_task_type(task["metadata"], limits, skipped)
        _note(skipped, "task", notes)
    # SDKs merge each update's metadata into the task's, so an increment found there was already reported.
    carried += in_metadata(task, "task", limits, notes, totals_only=True)
    for index, entry in enumerate(entries):
        if type(entry) is dict:
            carried += in_metadata(entry, f"task.artifacts[{index}]", limits, notes, totals_only=True)
    carried += usage.spends(task, snapshot=True, limits=limits)
    return Snapshot(status.state, status.timestamp, artifacts, task_type, message_id), carried


def _listed(task: Object, key: str, notes: list[Note]) -> list[Any]:
    try:
        return list(read_list(task, key))
    except BadEvent as error:
        notes.append(left_out(error.within("task"), once_refused=True))
        return []


def _artifacts(entries: list[Any], limits: Limits, notes: list[Note], wrapped: bool) -> list[Artifact]:
    """What cannot be read is left out, so that the task's state and its other artifacts are still stored."""
    artifacts: list[Artifact] = []
    skipped: list[BadEvent] = []
    for index, entry in enumerate(entries):
        try:
            artifacts.append(read_artifact(entry, f"artifacts[{index}]", limits, skipped, wrapped))
        except PastLimit:
            raise
        except BadEvent as error:
            skipped.append(error)
    notes += [left_out(error.within("task"), once_refused=True) for error in skipped[:_MOST_NOTES]]
    return artifacts


def _status_update(update: Object, limits: Limits, notes: list[Note]) -> tuple[Body, list[Body]]:
    status, message = _status(update, notes)
    if message is None and "metadata" not in update:
        return status, []
    carried = in_metadata(update, "statusUpdate", limits, notes)
    if message is not None:
        if not carried and type(message) is dict:
            carried = in_metadata(message, "statusUpdate.status.message", limits, notes)
        carried[:0] = _carried_message(message, "statusUpdate", "status.message", limits, notes)
    carried += usage.spends(update, limits=limits)
    return status, carried


def _artifact_update(update: Object, limits: Limits, notes: list[Note]) -> tuple[Body, list[Body]]:
    skipped: list[BadEvent] = []
    artifact = read_artifact(update.get("artifact"), "artifact", limits, skipped)
    if skipped:
        notes.append(left_out(skipped[0].within("artifactUpdate"), once_refused=True))
    carried: list[Body] = []
    if "metadata" in update or "metadata" in update["artifact"]:
        # The Python SDK's TaskUpdater can only put metadata on the artifact.
        carried = in_metadata(update, "artifactUpdate", limits, notes)
        carried = carried or in_metadata(update["artifact"], "artifactUpdate.artifact", limits, notes)
        carried += usage.spends(update, limits=limits)
    return Chunk(artifact, read_flag(update, "append"), read_flag(update, "lastChunk")), carried


def _message(body: Object, limits: Limits, notes: list[Note]) -> tuple[Body, list[Body]]:
    skipped: list[BadEvent] = []
    message = read_message(body, limits, skipped)
    _note(skipped, "message", notes)
    # Spend and effects are taken only from the agent's messages, never from its caller's.
    carried = [] if message.role == "user" else in_metadata(body, "message", limits, notes)
    carried += usage.spends(body, limits=limits)
    return message, carried


def _status(owner: Object, notes: list[Note]) -> tuple[Status, Any]:
    value = owner.get("status")
    try:
        status = read_object({"state": value} if type(value) is str else value)
        message = status.get("message") or status.get("update") or None
        return Status(read_state(status.get("state")), read_time(status.get("timestamp"), "timestamp", notes)), message
    except BadEvent as error:
        raise error.within("status") from None


def _carried_message(value: Any, body: str, field: str, limits: Limits, notes: list[Note]) -> list[Body]:
    """An unreadable message is left out, so that the state change around it is still stored."""
    skipped: list[BadEvent] = []
    try:
        return [read_message(read_object(value), limits, skipped)]
    except PastLimit as error:
        raise error.within(field) from None
    except BadEvent as error:
        skipped = [error]
        return []
    finally:
        if skipped:
            _note(skipped, f"{body}.{field}", notes)


def _note(skipped: list[BadEvent], field: str, notes: list[Note]) -> None:
    if skipped:
        notes.append(left_out(skipped[0].within(field)))


READERS: dict[str, Reader] = {
    "task": _task,
    "statusUpdate": _status_update,
    "artifactUpdate": _artifact_update,
    "message": _message,
}

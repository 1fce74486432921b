"""Applies messages to a task. User messages are its input, and the agent's count as output."""

from tasks.rules import links
from tasks.rules.events import POLL, Event, Message, Snapshot, Status
from tasks.rules.task import Task
from tasks.rules.trail import SeenMessage, Trail
from tasks.rules.units import ALWAYS, Time

_TITLE_LENGTH = 120


def add(task: Task, message: Message, event: Event, at: Time, trail: Trail) -> None:
    """Call after applying the event's state."""
    in_snapshot = type(event.body) is Snapshot
    under_way = is_under_way(task, event)
    links.read_message(task, message, task.earliest if under_way else at, trail)
    earliest = task.earliest if under_way or (in_snapshot and message.role != "user") else None
    latest = task.ended_at if in_snapshot or message.sent_earlier else None
    # A status message may arrive before a snapshot shows the request that began the task.
    first = message.sent_earlier or (in_snapshot and message is event.carried[0])
    began_it = first and message.role == "user" and not task.opened_by_user
    if began_it:
        latest = task.first_at
    if began_it or task.title is None:
        text = message.text[: message.own_length or None]
        task.title = text if len(text) <= _TITLE_LENGTH else text[: _TITLE_LENGTH - 1] + "…"
        task.message_type = message.task_type
        task.opened_by_user = message.role == "user"
    task.has_input |= message.role == "user"
    task.input_has_files |= message.role == "user" and message.has_files
    if (said := _is_output(task, message, event, at)) and task.said_at is None:
        task.said_at = ALWAYS if in_snapshot else at
        trail.notable = True
    task.sayings += said
    trail.notable |= said and task.ended_at is not None  # Its earlier messages may be marked safe.
    trail.messages.append(SeenMessage(task.step, at, earliest, latest, said, message))
    trail.names += [(task.step, name) for name in message.filenames]
    trail.text = True


def is_under_way(task: Task, event: Event) -> bool:
    """What a snapshot shows of a task under way may be much older than the snapshot. So may a saved request."""
    shown_late = type(event.body) is Snapshot or (type(event.body) is Message and event.body.sent_earlier)
    return shown_late and (task.ended_at is not None or bool(task.artifacts) or event.source == POLL)


def _is_output(task: Task, message: Message, event: Event, at: Time) -> bool:
    """The message that comes with an end is the task's answer if it completed, and else only tells why it stopped."""
    body = event.body
    if message.role == "user" or (message.role == "unknown" and type(body) is not Status):
        return False
    if task.ended_at is None or (type(body) is Snapshot and message.id != body.message_id):
        return True
    return task.state == "completed" and (type(body) is Snapshot or at == task.ended_at)

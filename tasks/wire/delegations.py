"""Delegations that a framework names in its metadata."""

import json
from collections.abc import Iterator

from tasks.rules.events import Delegated
from tasks.wire.limits import Limits
from tasks.wire.messages import role_of
from tasks.wire.usage.figures import Json, listed, name, within

# Google's ADK puts these on each event that it relays from a remote sub-agent.
_ADK_METADATA, _ADK_TASK = "adk_custom_metadata", "a2a:task_id"


def delegations(body: Json, limits: Limits) -> list[Delegated]:
    """The delegations in a task, an update or a message. A malformed one is skipped, and the event is kept."""
    if "status" not in body and "metadata" not in body and "metadata" not in within(body, "artifact"):
        return []  # As for most chunks.
    found: dict[str, None] = {}
    for holder in _holders(body):
        custom = within(holder, "metadata").get(_ADK_METADATA)
        # Only the agent's messages count, never its caller's.
        if custom and role_of(holder) != "user" and (task_id := name(_as_object(custom).get(_ADK_TASK), limits)):
            found[task_id] = None
    return [Delegated(task_id) for task_id in found]


def _holders(body: Json) -> Iterator[Json]:
    yield body
    if "status" not in body:
        yield within(body, "artifact")
        return
    yield within(within(body, "status"), "message")
    yield from listed(body, "history")
    yield from listed(body, "artifacts")


def _as_object(value: object) -> Json:
    """One of ADK's two converters writes it as a string of JSON."""
    if type(value) is str and _ADK_TASK in value:
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if type(value) is dict else {}

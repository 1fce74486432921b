"""Who started a task, and its trace. Earlier releases ignored these keys, so a bad value never refuses an event."""

import re
from typing import Any

from tasks.rules.events import Event, Message, Snapshot
from tasks.wire import erased
from tasks.wire.decoding import decode
from tasks.wire.envelopes import unwrap
from tasks.wire.errors import BadEvent, Note, left_out
from tasks.wire.fields import Object, as_name, read_object
from tasks.wire.limits import Limits
from tasks.wire.messages import role_of
from tasks.wire.usage.totals import at_path

_NAME = Limits()  # Not the configured limits, so that a rebuild reads the same names.
_STORED = Limits(bytes=2**40, nesting=900)
_TRACE_ID = re.compile(r"(?!0{32})[0-9a-f]{32}", re.ASCII)


def read_caller(outer: Object, notes: list[Note]) -> str | None:
    try:
        return as_name(outer.get("caller"), "caller", _NAME)
    except BadEvent as error:
        notes.append(left_out(error))
        return None


def read_trace_id(outer: Object, notes: list[Note]) -> str | None:
    if (value := outer.get("traceId")) in (None, ""):
        return None
    if type(value) is str and _TRACE_ID.fullmatch(value.lower()):
        return value.lower()
    notes.append(left_out(BadEvent("must be 32 hexadecimal digits, and not all zeros", "traceId")))
    return None


def in_metadata(event: Event, path: str, had_input: bool) -> str | None:
    """The name at a dotted path in the metadata of the task, or else of the user message that began it."""
    is_first_message = type(event.body) is Message and event.body.role == "user" and not had_input
    if not (is_first_message or type(event.body) is Snapshot) or event.raw.startswith(erased.PREFIX.encode()):
        return None
    body = read_object(unwrap(decode(event.raw, _STORED))[2])
    if (name := _name_at(body, path)) or is_first_message:
        return name
    # A snapshot's history may have been cut short, and then it begins with a later message.
    history = body["history"] if type(body.get("history")) is list else []
    first = next((read_object(entry) for entry in history[:1] if type(entry) is dict), {})
    return _name_at(first, path) if role_of(first) == "user" and not had_input else None


def _name_at(owner: dict[str, Any], path: str) -> str | None:
    try:
        return as_name(at_path(owner.get("metadata"), path), path, _NAME)
    except BadEvent:  # An object, or a whole document: no name.
        return None

"""A task's request, read back from a stored event so that it can be sent again as A2A 1.0."""

import json
from base64 import b64encode
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from tasks.rules.content import Part
from tasks.wire.decoding import decode
from tasks.wire.envelopes import unwrap
from tasks.wire.errors import BadEvent
from tasks.wire.fields import Object, read_list, read_object
from tasks.wire.limits import Limits
from tasks.wire.messages import is_legacy_rest, read_message
from tasks.wire.parts import read_parts
from tasks.wire.usage.figures import listed


class Asked(NamedTuple):
    """A part of a request."""

    part: Object
    source: tuple[str | None, str, str] | None  # the agent, task and artifact that it is a copy of


class Request(NamedTuple):
    parts: list[Asked]
    references: list[str]
    metadata: Object  # without our own key, which was about that one message


def read_request(raw: bytes, message_id: str, limits: Limits) -> Request | None:
    """The message of this id in an event. Raises BadEvent if one of its parts cannot be read."""
    _, kind, content = unwrap(decode(raw, limits))
    body = read_object(content)
    status = body["status"] if type(body.get("status")) is dict else {}
    held = [body] if kind == "message" else [*listed(body, "history"), status.get("message"), status.get("update")]
    for message in (read_object(value) for value in held if type(value) is dict):
        try:
            read = read_message(message, limits, [])
        except BadEvent:
            continue
        if read.id == message_id:
            wrapped = is_legacy_rest(message)
            given = read_list(message, "content" if wrapped else "parts")
            metadata = {key: value for key, value in _metadata(message).items() if key != "taskwake"}
            return Request([_asked(part, limits, wrapped) for part in given], read.references, metadata)
    return None


def write_parts(parts: Iterable[Part], metadata: Object) -> list[Object]:
    """An artifact's content, with the chunks of one text or file joined."""
    written = []
    for (kind, media_type, filename), run in groupby(parts, lambda part: (part.kind, part.media_type, part.filename)):
        chunks = [part.data for part in run]
        for data in [b"".join(chunks)] if kind in ("text", "raw") else chunks:
            written.append(_write(Part(kind, data, media_type, filename), metadata))
    return written or [_write(Part("text", b""), metadata)]


def _asked(value: Any, limits: Limits, wrapped: bool) -> Asked:
    alone = {"messageId": "part", "parts": [value]}
    [part], uses = read_parts(alone, "parts", limits, wrapped), read_message(alone, limits, []).consumed
    source = (uses[0].agent, uses[0].task_id, uses[0].artifact_id or "") if uses else None
    return Asked(_write(part, _metadata(value)), source)


def _metadata(owner: Object) -> Object:
    return owner["metadata"] if type(owner.get("metadata")) is dict else {}


def _write(part: Part, metadata: Object) -> Object:
    if part.kind == "raw":
        content = b64encode(part.data).decode()
    else:
        content = json.loads(part.data) if part.kind == "data" else part.data.decode()
    beside = {"mediaType": part.media_type, "filename": part.filename, "metadata": metadata}
    return {part.kind: content} | {key: value for key, value in beside.items() if value}

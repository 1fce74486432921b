"""An event as the agent's thread queues it, and as the sender serializes it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import clock

BATCH_EVENTS = 1000
BATCH_BYTES = 512 * 1024

_to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Event(NamedTuple):
    source: str
    agent: str | None
    task_id: str
    id: str
    time: int
    kind: str
    body: bytes
    protobuf: Any  # The class that reads `body`; None when that is JSON already.
    beside: dict[str, str] | None = None  # More keys, next to `id` and `time`.


@dataclass
class Line:
    """One event's JSON. `task_id` is None for a gap, whose own loss is not another gap."""

    source: str
    agent: str | None
    task_id: str | None
    json: bytes
    spool_row: int | None = None


def freeze(body: Any) -> tuple[bytes, Any]:
    """Copy a body the cheapest way: the agent may change it as soon as we return."""
    if isinstance(body, dict):
        return _to_json(body).encode(), None
    if hasattr(body, "SerializeToString"):
        return body.SerializeToString(), type(body)
    return body.model_dump_json(by_alias=True, exclude_none=True).encode(), None


def as_dict(body: Any) -> dict[str, Any]:
    """A protobuf message (a2a-sdk 1.x) or a pydantic model (0.3) in its JSON form."""
    if hasattr(body, "SerializeToString"):
        from google.protobuf.json_format import MessageToDict  # Only agents on a2a-sdk 1.x have protobuf.

        return dict(MessageToDict(body))
    return dict(body.model_dump(mode="json", by_alias=True, exclude_none=True))


def write(event: Event) -> Line:
    body = event.body
    if event.protobuf:
        body = _to_json(as_dict(event.protobuf.FromString(body))).encode()
    head = {"id": event.id, "time": clock.rfc3339(event.time), **(event.beside or {})}
    if event.agent:
        head["agent"] = event.agent
    text = b"%s,%s:%s}" % (_to_json(head)[:-1].encode(), _to_json(event.kind).encode(), body)
    return Line(event.source, event.agent, None if event.kind == "gap" else event.task_id, text)


def first_batch(lines: Iterable[Line]) -> list[Line]:
    """The leading lines that have one source and fit one batch. A larger line travels alone."""
    batch: list[Line] = []
    size = 0
    for line in lines:
        size += len(line.json)
        if batch and (size > BATCH_BYTES or len(batch) == BATCH_EVENTS or line.source != batch[0].source):
            break
        batch.append(line)
    return batch


def greeting_frame(greeting: dict[str, Any]) -> str:
    """Batches of events count from 1, so the answer to this one is passed over."""
    return _to_json({"batch": 0, "source": "reporter", "events": [], "reporter": greeting})


def frame(number: int, batch: list[Line]) -> bytes:
    """`sentAt` is read now, also on a resend: an old one would look like a slow clock."""
    head = {"batch": number, "sentAt": clock.rfc3339(clock.now()), "source": batch[0].source}
    return b'%s,"events":[%s]}' % (_to_json(head)[:-1].encode(), b",".join(line.json for line in batch))

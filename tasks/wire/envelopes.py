"""Finds the body of an event, in whichever dialect and envelope it came."""

from typing import Any

from tasks.wire import a2a, own
from tasks.wire.errors import BadEvent, shown
from tasks.wire.fields import Object, letters, read_object

_PUBLIC = (*a2a.READERS, *own.READERS)
BODIES = frozenset({*_PUBLIC, "decision", "taskNotFound"})
# The first release ignored these keys, so they are a body only where there is no other.
_LATER = ("call", "callsSeen", "taskNotFound")
_FIRST = BODIES.difference(_LATER)
_KINDS = {kind.lower(): kind for kind in a2a.READERS}


def unwrap(value: Any) -> tuple[Object, str, Any]:
    """The object that holds `agent`, `id` and `time`; the kind of the body; and the body."""
    if type(value) is not dict:
        raise BadEvent(f"an event must be a JSON object, not {shown(value)}")
    outer = read_object(value)
    kinds = _FIRST.intersection(outer)
    if len(kinds) == 1:
        (kind,) = kinds
        if type(outer[kind]) is dict:
            return outer, kind, outer[kind]
    present = sorted(kind for kind in kinds if type(outer[kind]) is dict)
    if len(present) > 1:
        raise BadEvent(f"an event has one body, but this has {' and '.join(present)}")
    if present:
        return outer, present[0], outer[present[0]]

    if type(outer.get("result")) is dict:
        inner, kind, body = unwrap(outer["result"])
        # The envelope's id is that of the request, and the same on all its answers.
        return {"agent": outer.get("agent"), "time": outer.get("time")} | inner, kind, body
    if bare := _bare_kind(outer):
        beside = ("agent", "time") if bare == "task" else ("agent", "time", "id")
        return {key: outer[key] for key in beside if key in outer}, bare, outer
    later = {kind: body for kind in _LATER for key, body in outer.items() if letters(key) == kind.lower()}
    present = [kind for kind, body in later.items() if type(body) is dict]
    if len(present) > 1:
        raise BadEvent(f"an event has one body, but this has {' and '.join(present)}")
    if present:
        return outer, present[0], later[present[0]]
    raise _no_event(outer, sorted(BODIES.intersection(outer)))


def _bare_kind(body: Object) -> str | None:
    if type(body.get("kind")) is str and (kind := _KINDS.get(letters(body["kind"]))):
        return kind
    if "taskId" in body and "artifact" in body:
        return "artifactUpdate"
    if "taskId" in body and "status" in body:
        return "statusUpdate"
    if "id" in body and type(body.get("status")) is dict:
        return "task"
    if "messageId" in body or ("role" in body and "parts" in body):
        return "message"
    return None


def _no_event(outer: Object, kinds: list[str]) -> BadEvent:
    error = outer.get("error") or (outer if type(outer.get("message")) is str else None)
    if error is not None and ("error" in outer or outer.keys() <= {"code", "message", "data", "details"}):
        code, message = (error.get("code"), error.get("message")) if type(error) is dict else (None, error)
        said = " ".join(shown(part) for part in (code, message) if part is not None)
        return BadEvent(f"an error reply, not an event: {said}" if said else "an error reply, not an event")
    if "method" in outer and "jsonrpc" in outer:
        return BadEvent(f"a request ({shown(outer['method'])}), not an event")
    for kind in kinds:
        if outer[kind] is not None:
            return BadEvent(f"must be an object, not {shown(outer[kind])}", kind)
    keys = ", ".join(shown(key) for key in list(outer)[:6]) or "none"
    return BadEvent(f"no event body: expected one of {', '.join(_PUBLIC)}; its keys are {keys}")

"""Events as they are sent. Each builder takes `at` (seconds after START), `id` and `agent`."""

from datetime import UTC, datetime, timedelta
from uuid import NAMESPACE_OID, uuid5

START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def stamp(at):
    moment = at if isinstance(at, datetime) else START + timedelta(seconds=at)
    return moment.isoformat().replace("+00:00", "Z")


def event(kind, body, at=None, id=None, agent=None):
    envelope = {"agent": agent, "id": id, "time": None if at is None else stamp(at)}
    return {**_given(envelope), kind: _given(body)}


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}


def _state(name):
    return {"state": "TASK_STATE_" + name.upper().replace("-", "_")}


def _message(task_id, text, references):
    body = {
        "messageId": str(uuid5(NAMESPACE_OID, ascii((task_id, text, references)))),
        "taskId": task_id,
        "role": "ROLE_USER",
    }
    return body | {"parts": [{"text": text}], "referenceTaskIds": list(references)}


def task(task_id, state="working", *, text="Do the work", references=(), type=None, context="c1", **envelope):
    body = {"id": task_id, "contextId": context, "status": _state(state), "metadata": type and {"taskType": type}}
    return event("task", body | {"history": [_message(task_id, text, references)]}, **envelope)


def status(task_id, state, *, metadata=None, **envelope):
    return event("statusUpdate", {"taskId": task_id, "status": _state(state), "metadata": metadata}, **envelope)


def chunk(task_id, artifact_id, text="text", *, append=False, last=False, name=None, **envelope):
    artifact = _given({"artifactId": artifact_id, "name": name, "parts": [{"text": text}]})
    body = {"taskId": task_id, "artifact": artifact, "append": append, "lastChunk": last}
    return event("artifactUpdate", body, **envelope)


def message(task_id, text="Go on", *, references=(), **envelope):
    return event("message", _message(task_id, text, references), **envelope)


def cancel_request(task_id, *, by=None, reason=None, **envelope):
    return event("cancelRequest", {"taskId": task_id, "by": by, "reason": reason}, **envelope)


def spend(task_id, amount=None, *, at=None, id=None, agent=None, **fields):
    return event("spend", {"taskId": task_id, "amount": amount, **fields}, at, id, agent)


def call(task_id, call_id, state, *, at=None, id=None, agent=None, since=None, **fields):
    body = {"taskId": task_id, "callId": call_id, "state": state, "since": None if since is None else stamp(since)}
    return event("call", body | fields, at, id, agent)


def calls_seen(task_id, **envelope):
    return event("callsSeen", {"taskId": task_id}, **envelope)


def consumed(task_id, source, artifact_id=None, *, source_agent=None, resumes=None, **envelope):
    origin = _given({"agent": source_agent, "taskId": source, "artifactId": artifact_id})
    return event("consumed", {"taskId": task_id, "from": origin, "resumes": resumes}, **envelope)


def delegated(task_id, to, *, to_agent=None, **envelope):
    return event("delegated", {"taskId": task_id, "to": _given({"agent": to_agent, "taskId": to})}, **envelope)


def effect(task_id, kind="email", *, at=None, id=None, agent=None, **fields):
    return event("effect", {"taskId": task_id, "kind": kind, **fields}, at, id, agent)


def stream_closed(task_id, **envelope):
    return event("streamClosed", {"taskId": task_id}, **envelope)


def said(task_id, *parts, state="working", **envelope):
    """A status with a message from the agent. A part is a text, or a whole part."""
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    body = {"messageId": str(uuid5(NAMESPACE_OID, ascii((task_id, parts)))), "role": "ROLE_AGENT", "parts": parts}
    return event("statusUpdate", {"taskId": task_id, "status": _state(state) | {"message": body}}, **envelope)

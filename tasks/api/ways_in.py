"""The OpenAPI description of the routes that take events. They are served by `tasks.ingest`, not by this API."""

from typing import Any

_INTEGER, _TEXT = {"type": "integer"}, {"type": "string"}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


_EVENT = _object(agent=_TEXT, id=_TEXT, time=_TEXT) | {
    "title": "Event",
    "description": "With one body: task, statusUpdate, artifactUpdate or message as in A2A, "
    "or cancelRequest, spend, call, callsSeen, consumed, delegated, effect or streamClosed.",
    "examples": [{"agent": "translator", "id": "e17", "spend": {"taskId": "t1", "amount": "0.20"}}],
}
_BATCH = _object(batch=_INTEGER, sentAt=_TEXT, events={"type": "array", "items": _EVENT}) | {"title": "Batch"}
_REJECTED = {"type": "array", "items": _object(index=_INTEGER, error=_TEXT)}
_ANSWER = _object(batch=_INTEGER, accepted=_INTEGER, duplicates=_INTEGER, rejected=_REJECTED)
_REFUSALS = {
    "400": {"description": "Nothing in it could be read."},
    "401": {"description": "No token, or an unknown one."},
    "403": {"description": "The token may not report events."},
    "413": {"description": "Past a limit, which the answer names."},
}

PATHS = {
    "/api/v1/events": {
        "post": {
            "operationId": "post_events",
            "summary": "Post Events",
            "description": "A batch, or one bare event such as an A2A push notification. Needs an ingest token. "
            "The answer follows the commit. `WS /ws/v1/events` takes the same batches.",
            "tags": ["Events"],
            "requestBody": {"required": True, "content": _json({"anyOf": [_BATCH, _EVENT]})},
            "responses": {"200": {"description": "Stored.", "content": _json(_ANSWER)}, **_REFUSALS},
        }
    },
    "/v1/traces": {
        "post": {
            "operationId": "post_traces",
            "summary": "Post Traces",
            "description": "OTLP over HTTP, as protobuf or JSON. Needs an ingest token.",
            "tags": ["Events"],
            "requestBody": {"required": True, "content": {"application/x-protobuf": {}, "application/json": {}}},
            "responses": {"200": {"description": "Stored."}, **_REFUSALS},
        }
    },
}

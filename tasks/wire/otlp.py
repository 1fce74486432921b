"""OTLP trace exports, in protobuf or JSON, and the few attributes of a span that bear on spend and delegation.

The protobuf classes are slow to load, so they are imported on first use.
"""

import base64
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec

from tasks.rules.refusals import INVALID, Refused
from tasks.rules.spans import Span
from tasks.rules.traced_delegations import Delegation
from tasks.rules.units import SECOND, Time, rfc3339
from tasks.wire.limits import Limits
from tasks.wire.text import utf8
from tasks.wire.usage import adk
from tasks.wire.usage.figures import Json, count, listed, name, tokens, within

MOST_SPANS = 20_000  # in one request; a collector's batches have 8,192

_STEPS = ("invoke_agent", "create_agent", "execute_tool", "invoke_workflow")
_WANTED = ("gen_ai.", "a2a.task.", "a2a.method.", "gcp.vertex.agent.event_id", "service.name", "taskwake.agent")
_CALLING = (3, 4, "SPAN_KIND_CLIENT", "SPAN_KIND_PRODUCER")
_YEAR_3000 = 32_503_680_000 * SECOND


class Sent(NamedTuple):
    span: Span | None  # None if its ids are invalid
    agent: str | None  # the resource's taskwake.agent
    service: str | None


class _Raw(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str
    start: object
    end: object
    kind: object
    attributes: Json
    resource: Json


def read_export(body: bytes, *, json: bool, limits: Limits) -> list[Sent]:
    found: list[Sent] = []
    for raw in _from_json(body) if json else _from_protobuf(body):
        if len(found) == MOST_SPANS:
            text = f"the request has more than the limit of {MOST_SPANS} spans"
            raise Refused(text, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        names = (name(raw.resource.get(key), limits) for key in ("taskwake.agent", "service.name"))
        found.append(Sent(_span(raw, limits), *names))
    return found


def spend_event(agent: str, task_id: str, span: Span) -> bytes:
    """The spend event for a model call. Its id makes an exporter's retry a duplicate."""
    assert span.tokens is not None
    used = span.tokens
    counts = {"input": used.input, "output": used.output, "cacheRead": used.cache_read, "cacheWrite": used.cache_write}
    spend: Json = {"taskId": task_id, "counter": span.charged_as, "tokens": counts}
    event = {"agent": agent, "id": f"span:{span.key}", "spend": spend}
    if span.model:
        spend["model"] = span.model
    if span.start:
        spend["since"] = rfc3339(span.start)
    if span.end:
        event["time"] = rfc3339(span.end)
    return msgspec.json.encode(event)


def delegated_event(found: Delegation, span: Span) -> bytes:
    """The event for a delegation, so that the edge outlives the spans."""
    to = {"taskId": found.to_task_id} | ({"agent": found.to_agent} if found.to_agent else {})
    event = {"agent": found.agent, "id": f"delegated:{span.key}", "delegated": {"taskId": found.task_id, "to": to}}
    if found.at:
        event["time"] = rfc3339(found.at)
    return msgspec.json.encode(event)


def answer(rejected: int, cause: str, *, json: bool) -> bytes:
    if json:
        partial = {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": cause}}
        return msgspec.json.encode(partial if rejected else {})
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    response = ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans, response.partial_success.error_message = rejected, cause
    return response.SerializeToString()


def _span(raw: _Raw, limits: Limits) -> Span | None:
    if not raw.trace_id or not raw.span_id:
        return None
    attributes = raw.attributes

    def text(*keys: str) -> str | None:
        return next(filter(None, (name(attributes.get(key), limits) for key in keys)), None)

    def usage(*keys: str) -> int | None:
        return count(attributes, *(f"gen_ai.usage.{key}" for key in keys))

    operation = text("gen_ai.operation.name")
    span = Span(f"{raw.trace_id}-{raw.span_id}", start=_time(raw.start), end=_time(raw.end))
    span.parent = f"{raw.trace_id}-{raw.parent_id}" if raw.parent_id else None
    span.is_step = operation in _STEPS
    if not span.is_step:
        span.tokens = tokens(
            usage("input_tokens", "prompt_tokens"),
            usage("output_tokens", "completion_tokens"),
            usage("cache_read.input_tokens", "cache_read_input_tokens"),
            usage("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens"),
        )
    if span.tokens is not None:
        event_id = text("gcp.vertex.agent.event_id")
        span.call = event_id and adk.counter(event_id)
        span.is_call = bool(operation or event_id)
        span.model = text("gen_ai.response.model", "gen_ai.request.model")
    method, task_id = text("a2a.method.name"), text("a2a.task.id")
    span.only_asks = method is not None and "message" not in method.lower()
    # A call to a model is a client's span too, but the task that it names is its own.
    if task_id and raw.kind in _CALLING and (method or (span.tokens is None and operation is None)):
        span.callee = task_id
    elif task_id:
        span.task_id = task_id
    else:
        span.label = text("gen_ai.task.id")
    return span


def _time(nanoseconds: Any) -> Time | None:
    try:
        time = int(nanoseconds) // 1000
    except (TypeError, ValueError, OverflowError):
        return None
    return time if 0 < time < _YEAR_3000 else None


def _from_protobuf(body: bytes) -> Iterator[_Raw]:
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        export = ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise Refused("the body is not an OTLP trace export in protobuf", INVALID) from None
    for group in export.resource_spans:
        resource = _protobuf_attributes(group.resource.attributes)
        for span in (span for scope in group.scope_spans for span in scope.spans):
            ids = _id(span.trace_id, 16), _id(span.span_id, 8), _id(span.parent_span_id, 8)
            times = span.start_time_unix_nano, span.end_time_unix_nano
            yield _Raw(*ids, *times, span.kind, _protobuf_attributes(span.attributes), resource)


def _protobuf_attributes(pairs: Iterable[Any]) -> Json:
    wanted = (pair for pair in pairs if pair.key.startswith(_WANTED))
    return {pair.key: getattr(pair.value, kind) for pair in wanted if (kind := pair.value.WhichOneof("value"))}


def _from_json(body: bytes) -> Iterator[_Raw]:
    try:
        export = msgspec.json.decode(utf8(body), type=Json)
    except (ValueError, RecursionError) as error:
        raise Refused(f"the body is not an OTLP trace export in JSON: {error}", INVALID) from None
    if export and type(export.get("resourceSpans")) is not list:
        raise Refused("resourceSpans: it must be a list", INVALID)
    for group in listed(export, "resourceSpans"):
        resource = _json_attributes(within(group, "resource"))
        for span in (span for scope in listed(group, "scopeSpans") for span in listed(scope, "spans")):
            ids = _json_id(span, "traceId", 16), _json_id(span, "spanId", 8), _json_id(span, "parentSpanId", 8)
            times = span.get("startTimeUnixNano"), span.get("endTimeUnixNano")
            yield _Raw(*ids, *times, span.get("kind"), _json_attributes(span), resource)


def _json_attributes(holder: Json) -> Json:
    pairs = ((pair.get("key"), within(pair, "value")) for pair in listed(holder, "attributes"))
    return {key: next(iter(value.values())) for key, value in pairs if type(key) is str and value}


def _json_id(span: Json, key: str, size: int) -> str:
    """OTLP says hex, but protobuf's own JSON writer gives base64."""
    text = span.get(key, "")
    try:
        return _id(bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text, validate=True), size)
    except (TypeError, ValueError):
        return ""


def _id(data: bytes, size: int) -> str:
    return data.hex() if len(data) == size and any(data) else ""

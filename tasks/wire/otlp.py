"""OTLP trace exports, in protobuf or JSON, the answers to them, and the events that their spans become.

The protobuf classes are slow to load, so they are imported on first use.
"""

import base64
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from typing import Any, NamedTuple, TypeGuard

import msgspec

from tasks.rules.refusals import INVALID, Refused
from tasks.rules.spans import Span
from tasks.rules.traced_delegations import Delegation
from tasks.rules.units import SECOND, Time, money_text, rfc3339
from tasks.wire import span_attributes
from tasks.wire.limits import Limits
from tasks.wire.text import utf8
from tasks.wire.usage.figures import Json, listed, name, within

MOST_SPANS = 20_000  # in one request; a collector's batches have 8,192

JSON, PROTOBUF = "application/json", "application/x-protobuf"
PROTOBUF_TYPES = (PROTOBUF, "application/protobuf")
NO_IDS = "traceId and spanId: they must be 32 and 16 hexadecimal digits"

_NAMING = ("taskwake.agent", "service.name")
_CALLING = (3, 4, "SPAN_KIND_CLIENT", "SPAN_KIND_PRODUCER")
_ERROR = (2, "STATUS_CODE_ERROR")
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
    library: object  # the name of its instrumentation scope
    status: object


def read_export(body: bytes, *, json: bool, limits: Limits) -> list[Sent]:
    found: list[Sent] = []
    for raw in _from_json(_decoded(body)) if json else _from_protobuf(body):
        if len(found) == MOST_SPANS:
            text = f"the request has more than the limit of {MOST_SPANS} spans"
            raise Refused(text, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        found.append(_sent(raw, limits))
    return found


def is_export(value: object) -> bool:
    return type(value) is dict and "resourceSpans" in value


def is_other_signal(value: object) -> bool:
    """A Collector may write its logs and metrics into the same file as its traces."""
    return type(value) is dict and not value.keys().isdisjoint(("resourceLogs", "resourceMetrics", "resourceProfiles"))


def read_saved(export: Json, limits: Limits) -> list[Sent]:
    """One export of a Collector's file."""
    return [_sent(raw, limits) for raw in _from_json(export)]


def spend_event(agent: str, task_id: str, span: Span) -> bytes:
    """The spend event for a model call. Its id makes an exporter's retry a duplicate."""
    spend: Json = {"taskId": task_id, "counter": span.charged_as}
    event = {"agent": agent, "id": f"span:{span.key}", "traceId": span.key[:32], "spend": spend}
    if (used := span.tokens) is not None:
        cached = {"cacheRead": used.cache_read, "cacheWrite": used.cache_write}
        spend["tokens"] = {"input": used.input, "output": used.output, **cached}
    if span.cost is not None:
        spend["amount"] = money_text(span.cost)
    served = {"model": span.model, "provider": span.provider, "host": span.host}
    spend |= {key: value for key, value in served.items() if value}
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


def failure(cause: str, content_type: str | None) -> tuple[bytes, str]:
    """The body and the content type of an error: a google.rpc.Status, in the encoding of the request."""
    if content_type not in PROTOBUF_TYPES:
        return msgspec.json.encode({"error": cause, "message": cause}), JSON  # "error" is as on our other routes.
    from google.rpc.status_pb2 import Status

    return Status(message=cause).SerializeToString(), PROTOBUF


def _sent(raw: _Raw, limits: Limits) -> Sent:
    return Sent(_span(raw, limits), *(name(raw.resource.get(key), limits) for key in _NAMING))


def _span(raw: _Raw, limits: Limits) -> Span | None:
    if not raw.trace_id or not raw.span_id:
        return None
    span = Span(f"{raw.trace_id}-{raw.span_id}", start=_time(raw.start), end=_time(raw.end))
    span.parent = f"{raw.trace_id}-{raw.parent_id}" if raw.parent_id else None
    if raw.attributes:
        span_attributes.read(span, raw.attributes, name(raw.library, limits), raw.kind in _CALLING, limits)
    if span.blank and raw.status in _ERROR:  # A call that failed or was aborted has no usage to read.
        span.problem = None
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
        for library, span in ((scope.scope.name, span) for scope in group.scope_spans for span in scope.spans):
            ids = _id(span.trace_id, 16), _id(span.span_id, 8), _id(span.parent_span_id, 8)
            times = span.start_time_unix_nano, span.end_time_unix_nano
            yield _Raw(
                *ids, *times, span.kind, _protobuf_attributes(span.attributes), resource, library, span.status.code
            )


def _is_wanted(key: object) -> TypeGuard[str]:
    return type(key) is str and (span_attributes.is_wanted(key) or key in _NAMING)


def _protobuf_attributes(pairs: Iterable[Any]) -> Json:
    wanted = (pair for pair in pairs if _is_wanted(pair.key))
    return {pair.key: getattr(pair.value, kind) for pair in wanted if (kind := pair.value.WhichOneof("value"))}


def _decoded(body: bytes) -> Json:
    try:
        return msgspec.json.decode(utf8(body), type=Json)
    except (ValueError, RecursionError) as error:
        raise Refused(f"the body is not an OTLP trace export in JSON: {error}", INVALID) from None


def _from_json(export: Json) -> Iterator[_Raw]:
    if export and type(export.get("resourceSpans")) is not list:
        raise Refused("resourceSpans: it must be a list", INVALID)
    for group in listed(export, "resourceSpans"):
        resource = _json_attributes(within(group, "resource"))
        scopes = [(within(one, "scope").get("name"), listed(one, "spans")) for one in listed(group, "scopeSpans")]
        for library, span in ((scope, span) for scope, spans in scopes for span in spans):
            ids = _json_id(span, "traceId", 16), _json_id(span, "spanId", 8), _json_id(span, "parentSpanId", 8)
            times = span.get("startTimeUnixNano"), span.get("endTimeUnixNano")
            yield _Raw(
                *ids,
                *times,
                span.get("kind"),
                _json_attributes(span),
                resource,
                library,
                within(span, "status").get("code"),
            )


def _json_attributes(holder: Json) -> Json:
    pairs = ((pair.get("key"), within(pair, "value")) for pair in listed(holder, "attributes"))
    return {key: next(iter(value.values())) for key, value in pairs if value and _is_wanted(key)}


def _json_id(span: Json, key: str, size: int) -> str:
    """OTLP says hex, but protobuf's own JSON writer gives base64."""
    text = span.get(key, "")
    try:
        return _id(bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text, validate=True), size)
    except (TypeError, ValueError):
        return ""


def _id(data: bytes, size: int) -> str:
    return data.hex() if len(data) == size and any(data) else ""

"""OTLP over HTTP: model spans become spend, and one task's span under another's a delegation."""

from collections import defaultdict
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path

from tasks import clock
from tasks.db.threads import in_thread
from tasks.eventlog import health, names, spans
from tasks.ingest.http import ingest_route
from tasks.ingest.intake import only_agent
from tasks.queries import agents
from tasks.rate import rates
from tasks.rules.access import Principal
from tasks.rules.events import OTLP
from tasks.rules.refusals import Refused
from tasks.rules.spans import Span
from tasks.wire import otlp
from tasks.wire.otlp import JSON, PROTOBUF

_NO_AGENT = "the resource's taskwake.agent, else its service.name, must name an agent that this token covers"


async def traces(request: HttpRequest, principal: Principal, body: bytes) -> HttpResponse:
    json = request.content_type == JSON
    try:
        if not json and request.content_type not in otlp.PROTOBUF_TYPES:
            raise Refused(f"Content-Type must be {PROTOBUF} or {JSON}", HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        count, refused = await in_thread(_store, principal, body, json)
    except Refused as error:
        health.refused(only_agent(principal), f"OTLP: {error}")
        raise
    rates.spend(principal.sender, count)
    answer = otlp.answer(len(refused), "; ".join(list(dict.fromkeys(refused))[:5]), json=json)
    return HttpResponse(answer, content_type=JSON if json else PROTOBUF)


def _store(principal: Principal, body: bytes, json: bool) -> tuple[int, list[str]]:
    received = clock.now()
    export = otlp.read_export(body, json=json, limits=settings.LIMITS)
    covered = set(agents.names(principal.agents))
    renamed = names.load()
    by_agent: dict[str, list[Span]] = defaultdict(list)
    refused: list[tuple[str | None, str]] = []
    for span, named, service in export:
        agent = named or only_agent(principal) or service
        if agent is None or renamed.current(agent) not in covered:
            refused.append((only_agent(principal), _NO_AGENT))
        elif span is None:
            refused.append((agent, otlp.NO_IDS))
        else:
            by_agent[agent].append(span)
    for name, sent in by_agent.items():
        refused += [(name, cause) for cause in spans.take(name, sent, received, principal.sender).refused]
        health.heard(name, OTLP)
    for agent, cause in refused:
        health.refused(agent, f"Span: {cause}")
    return len(export), [cause for _, cause in refused]


def _failure(request: HttpRequest, cause: str) -> HttpResponse:
    return HttpResponse(*otlp.failure(cause, request.content_type))


urlpatterns = [path("v1/traces", ingest_route(traces, _failure))]

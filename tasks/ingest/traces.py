"""OTLP over HTTP: model spans become spend, and one task's span under another's a delegation."""

from collections import defaultdict

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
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

JSON, PROTOBUF = "application/json", "application/x-protobuf"

_NO_IDS = "traceId and spanId: they must be 32 and 16 hexadecimal digits"
_NO_AGENT = "the resource's taskwake.agent, else its service.name, must name an agent that this token covers"


@ingest_route
async def traces(request: HttpRequest, principal: Principal, body: bytes) -> HttpResponse:
    if request.content_type not in (JSON, PROTOBUF, "application/protobuf"):
        return _refuse(principal, 415, f"Content-Type must be {PROTOBUF} or {JSON}")
    json = request.content_type == JSON
    try:
        count, refused = await in_thread(_store, principal, body, json)
    except Refused as error:
        return _refuse(principal, error.status, str(error))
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
            refused.append((agent, _NO_IDS))
        else:
            by_agent[agent].append(span)
    for name, sent in by_agent.items():
        refused += [(name, cause) for cause in spans.take(name, sent, received, principal.sender)]
        health.heard(name, OTLP)
    for agent, cause in refused:
        health.refused(agent, f"Span: {cause}")
    return len(export), [cause for _, cause in refused]


def _refuse(principal: Principal, status: int, cause: str) -> HttpResponse:
    health.refused(only_agent(principal), f"OTLP: {cause}")
    return JsonResponse({"error": cause, "message": cause}, status=status)  # OTLP's word is "message".


urlpatterns = [path("v1/traces", traces)]

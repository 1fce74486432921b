"""Puts events and spans through the real readers and store, in this process."""

import json

from django.conf import settings

from tasks import clock
from tasks.eventlog import spans
from tasks.eventlog.record import Batch, record
from tasks.queries import content, report, tasks
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import UNIT, to_time
from tasks.services import agents, prices, rebuild
from tasks.wire import otlp
from tasks.wire.events import read_event
from tests.support.events import START, event, stamp

TRACE = "ab" * 16


def send(*events, agent="worker", source="file"):
    raws = [json.dumps(one).encode() for one in events]
    receipt = record(Batch([read_event(raw, source=source, agent=agent, limits=settings.LIMITS) for raw in raws]))
    assert not receipt.refused


def document(task_id="t", agent="worker"):
    """The task's report, which a rebuild must not change."""

    def read():
        return report.documents([tasks.get_task(agent, task_id, None)], None)[0]

    view = tasks.get_task(agent, task_id, None)
    if view is None:
        return None
    live = read()
    rebuild.refold([view.pk])
    assert (read()["spend"], read()["tokens"]) == (live["spend"], live["tokens"])
    return live


def figures(task_id="t", agent="worker"):
    """(input, output, unpriced, USD)"""
    found = document(task_id, agent)
    tokens = found["tokens"] or {}
    total = found["spend"][0]["total"] if found["spend"] else None
    return tokens.get("input"), tokens.get("output"), tokens.get("unpriced"), total


def charges(task_id="t", agent="worker"):
    return content.charges(tasks.get_task(agent, task_id, None).pk)


def price(model="house", input=1000, output=2000):
    """By default, a token costs 0.001 in and 0.002 out."""
    return prices.set_price(COMMAND_LINE, model, input=input * UNIT, output=output * UNIT)


def update(at, metadata=None, *, state="working", message=None, inside=None):
    status = {"state": state, "timestamp": stamp(at)}
    if message:
        status["message"] = said(message, inside)
    return event("statusUpdate", {"taskId": "t", "status": status, "metadata": metadata}, at)


def said(message_id, metadata):
    return {"messageId": message_id, "role": "agent", "parts": [{"text": "x"}], "metadata": metadata}


def artifact(artifact_id, metadata):
    return {"artifactId": artifact_id, "parts": [{"text": "x"}], "metadata": metadata}


def delivered(at, artifact_id, metadata):
    return event("artifactUpdate", {"taskId": "t", "artifact": artifact(artifact_id, metadata)}, at)


def snapshot(at, metadata=None, state="completed", **fields):
    return event("task", {"id": "t", "status": {"state": state}, "metadata": metadata, **fields}, at)


def gemini(input, output):
    return {"promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output}


def adk(event_id, input, output):
    return {"adk_event_id": event_id, "adk_usage_metadata": gemini(input, output)}


def span(number, parent=None, *, task=None, tokens=None, during=(1, 2), trace=TRACE, extra=None, kind=1):
    attributes = {"a2a.task.id": task, **(extra or {})}
    if tokens:
        attributes |= {"gen_ai.usage.input_tokens": tokens[0], "gen_ai.usage.output_tokens": tokens[1]}
    start, end = (str(to_time(START) * 1000 + int(seconds * 10**9)) for seconds in during)
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "kind": kind,
        "startTimeUnixNano": start,
        "endTimeUnixNano": end,
        "attributes": _attributes(attributes),
    }


def export(*sent, resource=None, library=""):
    scope = {"scope": {"name": library}, "spans": list(sent)}
    group = {"resource": {"attributes": _attributes(resource or {})}, "scopeSpans": [scope]}
    return json.dumps({"resourceSpans": [group]}).encode()


def trace(*sent, body=None, agent="worker", received=None):
    agents.save(agent)
    read = otlp.read_export(body or export(*sent), json=True, limits=settings.LIMITS)
    taken = spans.take(agent, [one.span for one in read], received or clock.now(), "test")
    assert taken.refused == []
    return [cause for _, cause in taken.problems]


def _attributes(values):
    return [
        {"key": key, "value": {"intValue" if type(value) is int else "stringValue": str(value)}}
        for key, value in values.items()
        if value is not None
    ]

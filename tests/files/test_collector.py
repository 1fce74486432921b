"""Importing what an OpenTelemetry Collector's file exporter writes."""

import gzip

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tasks.eventlog import spans
from tasks.models.agents import Agent
from tasks.models.health import Refusal
from tasks.models.log import EventRow
from tasks.models.prices import SpanRow
from tasks.rules.access import COMMAND_LINE
from tasks.services import imports
from tests.files.importing import document, lines
from tests.usage.helpers import export, figures, span, update

pytestmark = pytest.mark.django_db


def upload(*exports, agent="worker", pack=bytes):
    return imports.import_upload(COMMAND_LINE, SimpleUploadedFile("traces", pack(b"\n".join(exports))), agent)


def counts(outcome):
    return outcome.imported.added, outcome.imported.duplicates, outcome.imported.refused


@pytest.mark.parametrize("batch", [1, 2**20], ids=["line by line", "at once"])
def test_importing_again_adds_nothing_even_after_the_spans_are_dropped(monkeypatch, batch):
    monkeypatch.setattr(imports, "_BATCH_BYTES", batch)
    chain = (
        span(3, 2, tokens=(100, 10)),
        span(2, 1, tokens=(100, 10)),
        span(4, 1, task="part", kind=3),
        span(1, task="t"),
    )
    file = [export(one) for one in chain]
    assert counts(upload(*file)) == (2, 0, 0)
    assert counts(upload(*file, pack=gzip.compress)) == (0, 2, 0)
    for dropped in (SpanRow.objects.filter(key__endswith="2"), SpanRow.objects.all()):
        dropped.delete()
        assert upload(*file).imported.added == 0
    assert (figures()[:2], len(document("t")["references"]), EventRow.objects.count()) == ((100, 10), 1, 2)


def test_a_file_may_hold_more_spans_than_are_kept(monkeypatch):
    monkeypatch.setattr(imports, "_BATCH_BYTES", 1)
    monkeypatch.setattr(spans, "MOST_KEPT", 3)
    file = [export(one) for n in range(1, 13, 2) for one in (span(n + 1, n, tokens=(1, 0)), span(n, task="t"))]
    assert [counts(upload(*file)), counts(upload(*file))] == [(6, 0, 0), (0, 6, 0)]


def test_whose_spans_they_are():
    resources = {
        "named": {"taskwake.agent": "named", "service.name": "other"},
        "service": {"service.name": "service"},
        "worker": {"service.name": "unknown_service:python"},
    }
    calls = [export(span(1, task="t", tokens=(7, 0)), resource=resource) for resource in resources.values()]
    outcome = upload(*calls, export(span(2), resource={"service.name": "database"}))
    assert {agent.name: figures(agent=agent.name)[0] for agent in Agent.objects.all()} == dict.fromkeys(resources, 7)
    assert 'so "service" was created' in outcome.messages[1][1]
    assert "spans name no agent" in upload(calls[2], agent=None).messages[0][1]


def test_a_call_waits_for_a_later_file():
    [(_, message)] = upload(export(span(2, 1, tokens=(100, 10)))).messages
    assert message.endswith("not counted until their task is named: 1")
    upload(export(span(1, extra={"gen_ai.task.id": "t"})))
    upload(lines(update(0)))
    assert figures()[:2] == (100, 10)


def test_each_problem_has_its_line_and_the_rest_is_stored():
    outcome = upload(
        b'{"resourceLogs": []}',
        b'{"resourceMetrics": []}',
        b'{"resourceSpans": 5}',
        export(span(1, trace="zz"), span(2, task="t", tokens=(7, 0))),
        export(*(span(n, task="t", extra={"acme.prompt_tokens": 5}) for n in (3, 4))),
        b'{"resourceSpans": [{"resou',
    )
    assert str(outcome.imported) == "1 added, 0 already stored, 3 refused, 2 read only in part"
    assert sorted(line for line, _ in outcome.messages) == [1, 3, 4, 5, 5, 6]
    assert Refusal.objects.get(agent__name="worker", cause__contains="acme.prompt_tokens").count == 2

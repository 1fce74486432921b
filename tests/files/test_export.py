"""An export reads back to the same report."""

import gzip
import json
from operator import itemgetter

import pytest

from tasks.eventlog.record import Batch, decide, record
from tasks.models.agents import Agent
from tasks.models.log import EventRow
from tasks.queries import tracking as tracking_queries
from tasks.rules.events import Decision
from tasks.rules.policy import TASK_POLICY
from tasks.services import exports, tracking
from tasks.wire.batches import read_batch
from tests.agents.steps import OPERATOR
from tests.files.importing import LIMITS, document, ingest, lines
from tests.support import events as ev

HA = ev.chunk("t", "a", "hä\0", append=True)


def test_through_the_commands(install, tmp_path):
    source, copy, path = install().start(), install(), tmp_path / "log.jsonl.gz"
    token = source.add_agent("worker", "--model", "own", "--bearer-env", "SECRET", env={"SECRET": "hunter2"})
    source.run("price", "set", "own", "--input", "1", "--output", "2")
    tokens = ev.spend("t", tokens={"input": 1_000_000})
    for event in (ev.task("t"), ev.chunk("t", "a"), HA, HA, tokens, ev.cancel_request("t"), ev.status("t", "canceled")):
        source.post("/api/v1/events", token=token, content=json.dumps(event, indent=1)).raise_for_status()
    for name in "zyx":  # All begin at one moment.
        source.send(ev.task(name, references=["t"], at=0, id="e1"))
    source.run("price", "set", "own", "--input", "50", "--output", "50")
    before = source.report()

    source.run("export", path)
    copy.run("ingest", path)

    assert sorted(copy.report(), key=itemgetter("taskId")) == sorted(before, key=itemgetter("taskId"))
    assert [task["spend"][0]["total"] for task in before if task["spend"]] == ["1"]
    assert b"hunter2" not in gzip.decompress(path.read_bytes())
    assert ": 0 added, 10 already stored" in copy.run("ingest", path).stdout
    assert ": 0 added, 10 already stored" in source.run("ingest", "-", input=copy.run("export").stdout).stdout
    assert source.report() == before


@pytest.fixture
def exported(db):
    loose = {"message": {"messageId": "m", "parts": []}}
    batch = json.dumps({"events": [ev.task("t"), HA, HA, loose, ev.status("t", "canceled")]})
    record(Batch(read_batch(batch, agent="worker", limits=LIMITS).events))
    decide("worker", "t", Decision(TASK_POLICY, value="bill", by="operator", reason="Agreed"))
    Agent.objects.update(cancel_limit=5, automatic_references=True)
    return b"".join(exports.lines())


def test_into_its_own_database_it_adds_nothing(exported):
    result = ingest(exported)
    assert (result.added, result.duplicates, EventRow.objects.count()) == (0, 6, 6)


def test_decisions_and_settings_come_along(exported):
    assert ingest(exported.replace(b'"worker"', b'"copy"')).added == 6

    assert document("t", "copy") == document("t") | {"agent": "copy", "type": "copy"}
    assert document("t", "copy")["policy"] == "bill"
    assert Agent.objects.filter(name="copy", cancel_limit=5, automatic_references=True).exists()


@pytest.mark.django_db
def test_a_task_that_is_no_longer_tracked_stays_so():
    ingest(lines(ev.cancel_request("stopped"), ev.cancel_request("resumed")))
    tracking.stop_tracking(OPERATOR, "worker", "stopped", "Gone")
    tracking.stop_tracking(OPERATOR, "worker", "resumed", "Gone")
    tracking.resume_tracking(OPERATOR, "worker", "resumed", "Back")

    ingest(b"".join(exports.lines()).replace(b'"worker"', b'"copy"'))

    copy = Agent.objects.get(name="copy")
    assert list(tracking_queries.to_poll([copy])[copy.pk]) == ["resumed"]


def test_it_does_not_undo_a_setting(exported):
    Agent.objects.update(cancel_limit=90)
    ingest(exported)
    assert Agent.objects.get().cancel_limit == 90


def test_an_upload_cannot_bring_decisions(exported):
    result = ingest(exported.replace(b'"worker"', b'"copy"').split(b"\n", 2)[2], trusted=False)
    assert (result.added, result.refused, EventRow.objects.count()) == (0, 1, 6)


@pytest.mark.django_db
def test_an_event_at_the_size_limit_comes_back(settings):
    event = lines(ev.chunk("t", "a", '"' * 1000))
    settings.LIMITS = type(LIMITS)(bytes=len(event))
    ingest(event)
    result = ingest(b"".join(exports.lines()))
    assert (result.duplicates, result.refused) == (1, 0)

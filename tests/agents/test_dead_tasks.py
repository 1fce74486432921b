from datetime import UTC, datetime, timedelta

import pytest

from tasks.derived import stalls
from tasks.eventlog.record import Batch, own_event, record
from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.models.log import TaskRow
from tasks.queries.tracking import open_windows
from tasks.rules import liveness
from tasks.rules.access import COMMAND_LINE
from tasks.rules.refusals import Refused
from tasks.rules.units import UNIT
from tasks.services import agents, erasure, exports, tracking
from tasks.services.rebuild import rebuild
from tests.agents.scripted import error
from tests.agents.steps import OPERATOR, folded, kinds, make_known, register, request_cancel
from tests.files.importing import ingest, lines
from tests.peers.peer import start
from tests.support import events as ev
from tests.support.recording import report, send, task
from tests.support.scratch import free_port
from tests.support.waiting import wait_for


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


def test_a_long_wait_stalls_a_live_task_until_it_moves(db):
    send(ev.status("t", "input-required", at=ago(75)))
    send(ev.task("t", "input-required"), source="poll")
    send(ev.status("old", "working", at=ago(75)), source="file")
    assert (task("t")["checks"], task("old")["checks"], folded("t").doubt) == (["task_stalled"], [], "stalled")
    send(ev.status("t", "working"))
    assert task("t")["checks"] == []


def test_a_task_stalls_with_no_further_event(db):
    send(ev.status("t", "working", at=ago(5)))
    assert task("t")["checks"] == []
    Agent.objects.update(stall_limit=60)
    stalls.mark_due()
    assert task("t")["checks"] == ["task_stalled"]


@pytest.mark.slow
def test_a_task_is_lost_when_its_agent_restarts(jobs):
    with start("py1", port=(port := free_port())) as peer:
        task_id = peer.send(hold=1)
    with start("py1", port=port) as peer:
        register(peer.url)
        send(ev.status(task_id, "working", at=ago(1)))
        wait_for(lambda: "NotFound" in kinds(task_id))
        jobs.stop()
    rebuild()
    assert (task(task_id)["state"], task(task_id)["checks"]) == ("working", ["task_lost"])
    send(ev.chunk(task_id, "a"))
    assert task(task_id)["checks"] == []


def test_a_bare_message_is_no_task_and_keeps_its_spend(db):
    register("http://127.0.0.1:9")
    answer = ev.event("message", {"taskId": "m", "messageId": "1", "role": "ROLE_AGENT", "parts": []})
    send(ev.spend("m", "0.25"), answer, ev.spend("t", "1"))
    assert (list(report()), ChargeRow.objects.count()) == ([("worker", "t")], 2)
    with pytest.raises(Refused, match="no task to cancel"):
        request_cancel("m")
    send(ev.status("m", "working"))
    assert task("m")["state"] == "working"


def test_a_reporters_lone_spend_is_no_task_once_the_agent_denies_it(scripted, jobs):
    scripted.answers["GetTask"] = lambda _: error(-32001)
    register(scripted.url)
    send(ev.spend("m", "0.25", at=ago(1)))
    wait_for(lambda: "NotFound" in kinds("m"))
    assert report() == {}


def test_stopping_closes_the_window_and_withdraws_the_cancel(db):
    register("http://127.0.0.1:9")
    make_known("t")
    attempt = request_cancel("t")
    assert open_windows(None).count() == 1
    tracking.stop_tracking(OPERATOR, "worker", "t", "gone")
    attempt.refresh_from_db()
    assert (open_windows(None).count(), attempt.open, attempt.delivered) == (0, False, False)


def test_an_export_keeps_what_is_lost_stalled_or_no_task(db):
    agents.save("worker", stall_limit=60)
    send(ev.task("waits", "input-required", at=ago(5)), ev.task("gone"), ev.task("replayed", at=0))
    send(ev.task("imported", at=ago(5)), source="file")
    send(ev.spend("m", "1", at=ago(5)), reply(taskId="m"))
    record(Batch([own_event("worker", "gone", {"taskNotFound": {}})]))
    ingest(b"".join(exports.lines()).replace(b'"worker"', b'"copy"'))
    expected = {"waits": ["task_stalled"], "gone": ["task_lost"], "replayed": [], "imported": []}
    for _ in ("as recorded", "rebuilt"):
        for name in ("worker", "copy"):
            assert {id: found["checks"] for (agent, id), found in report().items() if agent == name} == expected
        rebuild()


def reply(**fields):
    return ev.event("message", {"messageId": "1", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}], **fields})


PAID = reply(metadata={"taskwake": {"spend": {"amount": "0.25"}}})


def charged():
    return sorted(ChargeRow.objects.values_list("task__agent__name", "amount"))


@pytest.mark.parametrize("arrive", [send, lambda *events: ingest(lines(*events))], ids=["live", "file"])
def test_the_spend_in_a_reply_that_names_no_task_counts_once(db, arrive):
    arrive(PAID, reply(messageId="free"))
    exported = b"".join(exports.lines())
    assert (ingest(exported).added, ingest(exported.replace(b'"worker"', b'"copy"')).added) == (0, 2)
    erasure.erase(COMMAND_LINE, "worker", TaskRow.objects.get(agent__name="worker").a2a_id, "asked")
    rebuild()
    assert (report(), charged()) == ({}, [("copy", UNIT // 4), ("worker", UNIT // 4)])


def test_a_reply_that_was_stored_without_its_spend_is_not_imported_again(db, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(liveness, "reply_id", lambda event: None)
        ingest(lines(PAID))
    assert ingest(lines(PAID)).duplicates == 1


def test_the_agent_is_asked_about_recent_ids_that_only_spans_name(scripted, jobs):
    scripted.answers["GetTask"] = lambda _: error(-32001)
    register(scripted.url)
    send(ev.spend("recent", "1", at=ago(1)), ev.spend("old", "1", at=ago(90)), source="otlp")
    wait_for(lambda: "NotFound" in kinds("recent"))
    assert (task("recent")["checks"], kinds("old")) == (["task_lost"], ["Spend"])

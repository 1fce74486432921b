from datetime import UTC, datetime, timedelta

import pytest

from tasks.derived import stalls
from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.queries.tracking import open_windows
from tasks.rules.refusals import Refused
from tasks.services import tracking
from tasks.services.rebuild import rebuild
from tests.agents.scripted import error
from tests.agents.steps import OPERATOR, folded, kinds, make_known, register, request_cancel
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

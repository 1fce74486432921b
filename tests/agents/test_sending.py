import threading

import pytest

from tasks.agents.outbox import IN_FLIGHT
from tasks.agents.recording import state_in
from tasks.clock import now
from tasks.models.outbox import Attempt
from tasks.rules.refusals import Refused
from tasks.services import dispatch, tracking
from tests.agents.scripted import CARD, Raw, error, task
from tests.agents.steps import (
    OPERATOR,
    cancel,
    folded,
    kinds,
    make_known,
    register,
    request_cancel,
    request_cancels,
    result_of,
    until_state,
)
from tests.support import events as ev
from tests.support import recording
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def known(transactional_db, scripted):
    register(scripted.url)
    make_known("t")


def request(task_id="t"):
    return request_cancel(task_id)


def test_an_expired_request_is_never_sent(scripted, new_jobs):
    Attempt.objects.filter(pk=(attempt := request()).pk).update(expires_at=0)
    new_jobs()
    assert (result_of(attempt).result, attempt.delivered, attempt.open) == ("expired", False, False)
    assert not scripted.asked("CancelTask")


def test_nor_are_more_expired_requests_than_one_round_closes(monkeypatch):
    monkeypatch.setattr(dispatch, "_AT_ONCE", 2)
    make_known("u", "v", "fresh")
    Attempt.objects.filter(pk__in=[request(task_id).pk for task_id in "tuv"]).update(expires_at=0)
    request("fresh")
    assert [claim.task_id for _ in range(2) for claim in dispatch.claim("me", {}, IN_FLIGHT)] == ["fresh"]


def test_a_request_is_not_sent_once_its_task_has_ended(scripted, new_jobs):
    attempt = request()
    recording.send(ev.status("t", "completed"))
    new_jobs()
    assert result_of(attempt).label == "Not sent"
    assert not scripted.asked("CancelTask")


def test_an_accepted_request_does_not_set_the_state(scripted, jobs):
    scripted.answers["CancelTask"] = lambda _: task("t")
    attempt = cancel("t")
    assert attempt.result == "accepted"
    assert "had not stopped yet (working)" in attempt.detail
    assert folded("t").outcome == "pending"


@pytest.mark.parametrize(
    ("answer", "result", "words"),
    [
        (Raw([b"<html>Welcome</html>"]), "no_answer", "could not be read"),
        (Raw([b"[" * 100_000]), "no_answer", "could not be read"),
        (task("another", "CANCELED"), "no_answer", "another task"),
        (task("t", "CANCELED", agent="someone-else"), "no_answer", "names another agent"),
        (Raw([b"{"], headers={"Content-Length": "99"}), "no_answer", "connection broke"),
        (Raw([], 504), "no_answer", "gateway"),
        (Raw([], 524), "no_answer", "gateway"),
        (Raw([], 503), "no_answer", "HTTP 503"),
        (Raw([], 429), "unreachable", "HTTP 429"),
        (Raw([b"oops"], 500), "refused", "HTTP 500"),
        (error(-32603, "bad\0 " + "x" * 9_000), "refused", "error -32603"),
    ],
)
def test_an_odd_answer_is_named_and_ends_nothing(scripted, jobs, answer, result, words):
    scripted.answers["CancelTask"] = lambda _: answer
    attempt = cancel("t")
    assert attempt.result == result
    assert words in attempt.detail
    assert len(attempt.detail) < 500
    assert {key: each["state"] for key, each in recording.report().items()} == {("worker", "t"): "working"}


def test_a_cancel_that_met_a_503_may_have_arrived_and_is_sent_again_if_the_task_runs_on(scripted, jobs):
    answers = iter([Raw([], 503), task("t", "CANCELED")])
    scripted.answers["CancelTask"] = lambda _: next(answers)
    assert result_of(request(), "accepted").in_doubt
    assert [call.name for call in scripted.requests if call.name.endswith("Task")].count("CancelTask") == 2


def test_a_reply_waits_for_the_last_events_of_a_live_source(scripted, jobs, monkeypatch):
    monkeypatch.setattr("tasks.agents.recording.HOLD_SECONDS", 60)
    recording.send(ev.chunk("t", "a", "one;", id="1"))
    doubled = [{"artifactId": "a", "parts": [{"text": "one;two;two;"}]}]
    scripted.answers["CancelTask"] = lambda _: task("t", "CANCELED", artifacts=doubled)
    held = threading.Event()
    monkeypatch.setattr("tasks.agents.recording.state_in", lambda events: held.set() or state_in(events))
    request()
    assert held.wait(45)
    recording.send(ev.chunk("t", "a", "two;", append=True, id="2"), ev.spend("t", "0.20", id="3"))
    assert folded("t").state == "working"
    recording.send(ev.status("t", "canceled", id="4"))
    wait_for(lambda: kinds("t")[-1] == "Snapshot")
    ended = recording.task("t")
    assert (ended["artifacts"][0]["bytes"], ended["checks"]) == (8, ["no_policy"])
    assert recording.usd("t")["window"] == "0.2"


def test_a_reply_does_not_wait_for_ever(jobs):
    make_known("t", source="reporter")
    cancel("t")
    until_state("t", "canceled")


def test_a_hanging_agent_has_a_bounded_share_and_holds_up_no_other(scripted, new_scripted, jobs, monkeypatch):
    monkeypatch.setattr("tasks.agents.sending._TIMEOUT_WHEN_BUSY", 60)
    answering = threading.Event()
    scripted.answers["CancelTask"] = lambda call: answering.wait(120) and task(call.params["id"], "CANCELED")
    make_known(*(ids := [f"t{number}" for number in range(IN_FLIGHT + 20)]))
    request_cancels(ids)
    wait_for(lambda: len(scripted.asked("CancelTask")) >= IN_FLIGHT)

    register(new_scripted().url, name="well")
    make_known("t", agent="well")
    assert cancel("t", agent="well").result == "accepted"
    assert len(scripted.asked("CancelTask")) == IN_FLIGHT
    answering.set()
    wait_for(lambda: Attempt.objects.filter(result="accepted").count() == len(ids) + 1)


def test_several_senders_send_each_request_once(scripted, new_jobs):
    make_known(*(ids := [f"t{number}" for number in range(150)]))
    new_jobs(), new_jobs(), new_jobs()
    request_cancels(ids)
    wait_for(lambda: not Attempt.objects.filter(open=True).exists())
    assert sorted(call.params["id"] for call in scripted.asked("CancelTask")) == sorted(ids)


@pytest.mark.parametrize(("state", "result", "sent"), [("CANCELED", "no_answer", 0), ("WORKING", "accepted", 1)])
def test_the_claim_of_a_dead_sender_is_settled_before_it_is_sent_again(scripted, new_jobs, state, result, sent):
    scripted.answers["GetTask"] = lambda _: task("t", state)
    Attempt.objects.filter(pk=(attempt := request()).pk).update(owner="dead", tries=1)
    new_jobs()
    assert result_of(attempt).result == result
    until_state("t", "canceled")
    assert len(scripted.asked("CancelTask")) == sent


def test_a_second_click_is_not_sent_while_the_reply_waits_for_a_live_source(scripted, jobs):
    make_known("live", source="push")
    assert cancel("live").result == "accepted"
    with pytest.raises(Refused, match="already ended"):
        request("live")
    assert len(scripted.asked("CancelTask")) == 1


def test_a_silent_cancel_under_a_timestamp_never_seen_has_a_window_of_some_length(scripted, jobs):
    status = {"state": "TASK_STATE_CANCELED", "timestamp": "2020-03-02T10:00:00Z"}
    scripted.answers["CancelTask"] = lambda _: task("t") | {"status": status}
    scripted.answers["GetTask"] = scripted.hang
    cancel("t")
    assert until_state("t", "canceled")["cancel"]["seconds"] > 0


def test_a_request_withdrawn_while_the_card_is_read_is_not_sent(scripted, jobs):
    answering, card = threading.Event(), scripted.answers[CARD]
    scripted.answers[CARD] = lambda call: answering.wait(120) and card(call)
    attempt = request()
    wait_for(lambda: attempt.refresh_from_db() or attempt.owner)
    tracking.stop_tracking(OPERATOR, "worker", "t", "gone")
    answering.set()
    assert result_of(attempt, "unneeded").delivered is False
    assert not scripted.asked("CancelTask")


def test_a_slow_clock_does_not_shorten_the_window_of_a_polled_task(scripted, jobs):
    def stamped(state, second):
        return task("t") | {"status": {"state": f"TASK_STATE_{state}", "timestamp": f"2020-03-02T10:00:0{second}"}}

    asked = []
    scripted.answers["CancelTask"] = lambda _: stamped("WORKING", 0)
    scripted.answers["GetTask"] = lambda _: (
        asked.append(now()) or (stamped("WORKING", 0) if len(asked) < 2 else stamped("CANCELED", 8))
    )
    request()
    until_state("t", "canceled")
    assert folded("t").ended_at >= asked[1]


def test_a_task_that_a_list_is_first_to_show_is_not_dated_by_a_slow_clock(scripted, jobs):
    register(scripted.url, watch=True)
    wait_for(lambda: len(scripted.asked("ListTasks")) > 1)
    new = task("new") | {"status": {"state": "TASK_STATE_WORKING", "timestamp": "2020-03-02T10:00:00"}}
    began = now()
    scripted.answers |= {"GetTask": lambda _: new, "ListTasks": lambda _: {"tasks": [new]}}
    until_state("new", "working")
    assert folded("new").first_at >= began

import json
import logging

from a2a.helpers import new_text_artifact_update_event
from taskwake_reporter import backlog, sender

from tests.support.waiting import wait_for


def chunk(text):
    return new_text_artifact_update_event("t", "c", "doc", text)


def amounts(receiver):
    return [int(spend["amount"]) for spend in receiver.bodies("spend")]


def test_an_unanswered_batch_is_resent_with_its_ids_and_a_fresh_sent_at(reporter, receiver):
    def fail_once(batch, socket):
        receiver.answer = receiver.accept
        socket.close(1011)

    receiver.answer = fail_once
    reporter.spend(1, task_id="t")
    assert reporter.flush(30)
    first, second = receiver.received
    assert first["events"] == second["events"]
    assert first["sentAt"] < second["sentAt"]


def test_a_dashboard_that_goes_silent_is_dialled_again(reporter, receiver, monkeypatch):
    monkeypatch.setattr(sender, "ANSWER_TIMEOUT", 0.1)
    receiver.answer = lambda batch, socket: setattr(receiver, "answer", receiver.accept)
    reporter.spend(1, task_id="t")
    assert reporter.flush(30)
    assert len(receiver.received) >= 2
    assert set(amounts(receiver)) == {1}


def test_a_full_memory_drops_content_first_and_reports_the_gap(new_reporter, receiver):
    receiver.up = False
    reporter = new_reporter(max_bytes=20_000)
    for _ in range(100):
        reporter.report(chunk("x" * 1000))
    reporter.spend(7, task_id="t")
    receiver.up = True
    assert reporter.flush(30)
    kept = len(receiver.bodies("artifactUpdate"))
    assert 0 < kept < 15
    assert amounts(receiver) == [7]
    assert receiver.bodies("gap") == [{"taskId": "t", "events": 100 - kept}]
    assert reporter.dropped == 100 - kept


def test_an_event_past_the_size_limit_becomes_a_gap(reporter, receiver, monkeypatch):
    monkeypatch.setattr(backlog, "LARGEST_EVENT", 1000)
    reporter.report(chunk("x" * 1000))
    reporter.spend(1, task_id="t")
    assert reporter.flush(30)
    assert (amounts(receiver), receiver.bodies("gap")) == ([1], [{"taskId": "t", "events": 1}])


def test_batches_shrink_to_lower_limits_and_only_the_unreadable_event_is_lost(reporter, receiver):
    def picky(batch, socket):
        if len(batch["events"]) > 10:
            socket.send(json.dumps({"batch": batch["batch"], "error": "too many events"}))
        elif "too long" in json.dumps(batch):
            socket.close(1009)
        else:
            receiver.accept(batch, socket)

    receiver.answer = picky
    for number in range(50):
        reporter.spend("too long" if number == 20 else number, task_id="t")
    assert reporter.flush(30)
    assert amounts(receiver) == [number for number in range(50) if number != 20]
    assert receiver.bodies("gap") == [{"taskId": "t", "events": 1}]


def test_a_refused_event_leaves_a_gap_and_a_refused_gap_leaves_none(reporter, receiver, caplog):
    def refuse(batch, socket):
        rejected = [{"index": index, "error": "not a number"} for index in range(len(batch["events"]))]
        socket.send(json.dumps({"batch": batch["batch"], "accepted": 0, "rejected": rejected}))

    receiver.answer = refuse
    reporter.spend("much", task_id="t")
    assert reporter.flush(30)
    assert [batch["events"][0].get("gap") for batch in receiver.received] == [None, {"taskId": "t", "events": 1}]
    assert reporter.dropped == 1
    assert "not a number" in caplog.text


def test_a_refused_token_is_named_once_and_never_logged(new_reporter, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    new_reporter(token="wrong-token").spend(1, task_id="t")
    wait_for(lambda: receiver.refusals >= 3)
    ours = [record.getMessage() for record in caplog.records if record.name.startswith("taskwake")]
    assert len(ours) == 1
    assert ours[0].endswith("it refused the token")
    assert "wrong-token" not in ours[0]


def test_an_event_is_sent_as_it_was_when_reported(reporter, receiver):
    reporter.report(event := chunk("before"))
    event.artifact.parts[0].text = "after"
    assert reporter.flush(30)
    assert receiver.bodies("artifactUpdate")[0]["artifact"]["parts"] == [{"text": "before"}]


def test_flush_does_not_wait_for_later_events(reporter, receiver):
    def accept_and_report_more(batch, socket):
        reporter.spend(2, task_id="t")
        receiver.accept(batch, socket)

    receiver.answer = accept_and_report_more
    reporter.spend(1, task_id="t")
    assert reporter.flush(30)
    assert amounts(receiver)[0] == 1

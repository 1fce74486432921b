import pytest

from tasks.models.outbox import Attempt
from tasks.services import follow_ups
from tests.agents.scripted import error
from tests.agents.steps import make_known, pk_of, register, result_of, until_state
from tests.support.waiting import wait_for

heard = []


def callback(attempt, stage):
    heard.append((stage, attempt.started and attempt.started.state in ("completed", "failed"), attempt.context))


@pytest.fixture(autouse=True)
def purpose(transactional_db, monkeypatch):
    monkeypatch.setattr(follow_ups, "heard", callback)
    monkeypatch.setattr("tasks.agents.sending.SETTLE", 0)
    heard.clear()
    make_known("old")


def send(message_id, text="hold=2"):
    message = {"parts": [{"text": text}], "referenceTaskIds": ["old"]}
    about = {"purpose": "resume", "about": pk_of("old"), "by": "operator", "reason": "", "context": {"key": "k"}}
    return follow_ups.send_message("worker", message, message_id=message_id, **about)


def sends(peer, message_id):
    return sum(call["message"]["messageId"] == message_id for call in peer.calls("send"))


def test_the_task_that_it_starts_is_recorded_and_followed_to_its_end(peer, new_jobs):
    register(peer.url)
    new_jobs(), new_jobs()
    attempt = result_of(send("once"))
    assert (attempt.result, send("once").repeat) == ("accepted", True)
    peer.release(attempt.started.a2a_id)
    assert until_state(attempt.started.a2a_id, "completed")["references"] == [{"agent": "worker", "taskId": "old"}]
    wait_for(lambda: not Attempt.objects.filter(awaits_end=True).exists())
    assert heard == [("started", False, {"key": "k"}), ("ended", True, {"key": "k"})]
    assert sends(peer, "once") == 1


def test_after_a_crash_it_never_starts_a_second_task(peer, new_jobs):
    register(peer.url)
    attempt = send("arrived")
    role = "user" if peer.kind == "py03" else "ROLE_USER"
    peer.call("SendMessage", {"message": {"messageId": "arrived", "role": role, "parts": [{"text": "go"}]}})
    Attempt.objects.update(owner="dead", tries=1)
    new_jobs()
    assert (result_of(attempt).result, attempt.open) == ("no_answer" if peer.kind == "py03" else "accepted", False)
    assert sends(peer, "arrived") == 1


def test_after_a_crash_it_is_sent_only_when_a_person_asks(py1, new_jobs):
    register(py1.url)
    attempt = send("lost")
    Attempt.objects.update(owner="dead", tries=1)
    new_jobs()
    assert (result_of(attempt).result, attempt.open, sends(py1, "lost")) == ("no_answer", False, 0)
    assert follow_ups.send_again(attempt.pk)
    assert result_of(attempt, "accepted").started is not None
    assert sends(py1, "lost") == 1


def test_a_refused_message_can_be_sent_again_under_its_id(scripted, jobs):
    register(scripted.url)
    scripted.answers["SendMessage"] = lambda _: error(-32602)
    attempt = result_of(send("m"), "refused")
    scripted.answers["SendMessage"] = lambda _: {"message": {"messageId": "r", "parts": [{"text": "Nothing to do"}]}}
    assert follow_ups.send_again(attempt.pk)
    assert "Nothing to do" in result_of(attempt, "accepted").detail
    assert not follow_ups.send_again(attempt.pk)
    assert [stage for stage, *_ in heard] == ["failed", "answered"]
    assert [call.params["message"]["messageId"] for call in scripted.asked("SendMessage")] == ["m", "m"]

import pytest

from tasks.models.outbox import Attempt, Result
from tasks.services import agents, people
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

CANCEL = "/cancel?agent=worker&task=t"


@pytest.fixture
def running(db):
    """Nothing sends the outbox here, so the URL is never called."""
    agents.save("worker", url="http://127.0.0.1:9")
    send(
        ev.task("t"),
        ev.spend("t", "1.5"),
        ev.chunk("t", "done.txt", last=True),
        ev.chunk("t", "half.txt"),
        ev.task("user", text="Summarize it", references=["t"]),
    )


def test_the_confirmation_says_what_it_will_affect_and_sends_nothing(operator, running):
    text = text_of(operator.get(CANCEL))
    assert "$1.50" in text and "This is a request, and it undoes nothing." in text
    assert "done.txt 4 bytes Whole half.txt 4 bytes Cut if it stops now" in text
    assert "Dependents put at risk 1 Summarize it" in text
    assert not Attempt.objects.exists()


def test_one_form_is_one_request(operator, running):
    for _ in range(2):
        assert operator.post(CANCEL, {"reason": "Wrong input", "nonce": "n"}).url == "/tasks/worker/t"
        Attempt.objects.update(open=False, result=Result.REFUSED)
    assert list(Attempt.objects.values_list("by", "reason")) == [("operator", "Wrong input")]
    text = text_of(operator.get("/tasks/worker/t"))
    assert "Cancel requested" in text and "Last request: Refused" in text and "Canceled" not in text


def test_a_request_that_never_arrived_is_labelled(operator, running):
    operator.post(CANCEL, {"reason": "Wrong input"})
    Attempt.objects.update(open=False, result=Result.EXPIRED)
    assert "Expired Never delivered" in text_of(operator.get("/tasks/worker/t"))


def test_a_reason_is_needed(operator, running):
    response = operator.post(CANCEL, {"reason": "  "})
    assert response.status_code == 400 and b"Give a reason" in response.content
    assert not Attempt.objects.exists()


def test_a_task_that_ended_meanwhile_is_not_asked(operator, running):
    send(ev.status("t", "completed"))
    assert operator.post(CANCEL, {"reason": "Wrong input"}).status_code == 409
    assert not Attempt.objects.exists()


def test_with_no_url_the_button_says_why_it_is_off(operator):
    send(ev.task("t"))
    assert "No URL is registered for this agent" in text_of(operator.get("/tasks/worker/t"))
    assert operator.get(CANCEL).status_code == operator.post(CANCEL, {"reason": "x"}).status_code == 409


def test_a_viewer_cannot_cancel(client, running):
    client.force_login(people.add("viewer", "viewer").user)
    assert "Only an operator can cancel." in text_of(client.get("/tasks/worker/t"))
    assert client.post(CANCEL, {"reason": "x"}).status_code == 403

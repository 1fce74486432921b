"""A cancel that never reached the agent, one that was withdrawn, and one that was asked for again."""

import pytest

from tasks.alerts import incidents
from tasks.models.access import AuditEntry
from tasks.models.alerts import Alert
from tasks.models.cancels import CancelRow
from tasks.models.outbox import Attempt, Result
from tasks.rules.access import Principal
from tasks.services import cancels, dispatch, tracking
from tasks.services.rebuild import rebuild
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send, task, usd

ANN, BOB = Principal("ann", "operator"), Principal("bob", "operator")
NO_WINDOW = {"total": "3", "before": None, "window": None, "after": None, "uncertain": None}


@pytest.fixture(autouse=True)
def bulk(operator):
    send(ev.task("t"), ev.spend("t", "1"))
    stored = cancels.request_named(ANN, [("worker", "t")], "Runaway", "").stored
    send(ev.spend("t", "2"), ev.effect("t", key="k"))
    return f"/cancels/{stored.pk}"


def claim():
    Attempt.objects.update(due_at=0)
    [claimed] = dispatch.claim("me", {}, 1)
    return claimed.attempt


def fail(attempt):
    dispatch.finish(attempt, Result.UNREACHABLE, "No connection.", again=True, sent=False)


def expire():
    Attempt.objects.update(expires_at=0)
    assert dispatch.claim("me", {}, 1) == []


def withdraw():
    tracking.stop_tracking(ANN, "worker", "t", "Gone")


def outcome():
    return task("t")["cancel"]["outcome"]


@pytest.mark.parametrize("fate", [lambda: None, lambda: fail(claim()), expire, withdraw])
def test_it_counts_for_nothing_once_the_task_has_ended(operator, bulk, fate):
    fate()
    pending = task("t")["cancel"]
    assert pending["outcome"] == "pending"
    send(ev.status("t", "completed"))
    ended = task("t")
    assert ended["cancel"] == pending | {"outcome": "too_late"}
    assert (ended["checks"], usd("t")) == ([], NO_WINDOW)
    assert CancelRow.objects.values_list("marks", "stop").get() == (" too_late ", None)
    assert "Ended first 1" in text_of(operator.get(bulk))
    page = text_of(operator.get("/tasks/worker/t"))
    assert "The cancel never reached the agent" in page and "not honored" not in page
    listed = text_of(operator.get("/?outcome=too_late"))
    assert "Cancel never arrived" in listed and "came too late" not in listed
    assert "Nobody has decided" in text_of(operator.get("/tasks/worker/t?tab=decisions")) or fate is withdraw
    Attempt.objects.all().delete()  # An export has the log alone.
    rebuild()
    assert task("t") == ended


@pytest.mark.parametrize(("result", "expected"), [(Result.UNREACHABLE, "too_late"), (Result.NO_ANSWER, "not_honored")])
def test_an_end_during_a_try_is_judged_by_that_try(result, expected):
    attempt = claim()
    send(ev.status("t", "failed"))
    assert not dispatch.is_wanted(attempt)
    assert "cancel_not_honored" in task("t")["checks"]
    incidents.scan()
    assert not Alert.objects.exists()
    dispatch.finish(attempt, result, "", sent=result == Result.NO_ANSWER)
    assert (outcome(), bool(task("t")["checks"])) == (expected, expected == "not_honored")


def test_one_request_that_arrived_keeps_the_window_from_the_first():
    first = task("t")["cancel"]["requestedAt"]
    expire()
    cancels.request_cancel(ANN, "worker", "t", "Again")
    dispatch.finish(claim(), Result.REFUSED, "No.")
    send(ev.status("t", "completed"))
    assert (outcome(), task("t")["cancel"]["requestedAt"], usd("t")["window"]) == ("not_honored", first, "2")


def test_another_clients_request_counts_even_if_it_is_heard_of_late(operator, bulk):
    send(ev.status("t", "completed"))
    send(ev.cancel_request("t", at=0))
    assert outcome() == "not_honored" and "Not honored 1" in text_of(operator.get(bulk))


def test_our_request_after_the_true_end_does_not_excuse_another_before_it():
    send(ev.cancel_request("t", at=0), ev.status("t", "completed"))
    send(ev.status("t", "completed", at=1))
    assert outcome() == "not_honored"


def test_a_task_that_something_else_canceled_tells_nothing_of_the_time_to_stop():
    send(ev.status("t", "canceled"))
    assert outcome() == "honored"
    row = CancelRow.objects.get()
    assert row.stop is None and "stops" not in row.tally


def test_a_task_that_ended_under_an_earlier_release_is_corrected(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("tasks.eventlog.undelivered.unnoted", lambda _: [])
        send(ev.status("t", "completed"))
    assert outcome() == "not_honored"
    dispatch.note_undelivered()
    assert (outcome(), task("t")["checks"]) == ("too_late", [])


def test_a_withdrawn_request_is_not_shown_as_accepted(operator, bulk):
    withdraw()
    assert dispatch.claim("me", {}, 1) == []
    assert "Withdrawn 1" in text_of(operator.get(bulk))


@pytest.mark.parametrize(
    ("result", "shown", "delivered"),
    [("unreachable", "unneeded", False), ("accepted", "accepted", True), ("no_answer", "no_answer", None)],
)
def test_a_request_withdrawn_during_a_try_gets_that_trys_result(result, shown, delivered):
    attempt = claim()
    withdraw()
    dispatch.finish(attempt, result, "", again=result == "unreachable", sent=result != "unreachable")
    attempt.refresh_from_db()
    assert (attempt.open, attempt.result, attempt.delivered) == (False, shown, delivered)


def test_asking_again_keeps_the_reason_once_and_renews_the_request(operator):
    Attempt.objects.update(expires_at=1)
    for _ in range(2):
        assert cancels.request_cancel(BOB, "worker", "t", "The customer called").repeat
    page = text_of(operator.get("/tasks/worker/t"))
    assert "Runaway" in page and page.count("bob asked again") == 1 and "The customer called" in page
    assert AuditEntry.objects.filter(action="cancel.again").count() == 1
    assert "The agent gets the reason that was given first" in text_of(operator.get("/cancel?agent=worker&task=t"))
    assert claim().reason == "Runaway"

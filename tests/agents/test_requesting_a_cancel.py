import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tasks.derived.derive import catch_up
from tasks.models.access import AuditEntry
from tasks.models.outbox import Attempt
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.services import cancels, tracking
from tasks.services.rebuild import rebuild
from tests.agents.steps import (
    OPERATOR,
    cancel,
    folded,
    kinds,
    make_known,
    pk_of,
    register,
    request_cancel,
    request_cancels,
)
from tests.support import events as ev
from tests.support import recording

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def known(scripted):
    register(scripted.url)
    make_known("t")


def test_a_request_opens_the_window_and_leaves_the_state_alone():
    attempt = request_cancel("t", "wrong language")
    task = folded("t")
    assert (task.state, task.outcome, task.requested_at) == ("working", "pending", attempt.requested_at)
    assert (task.requested_by, task.request_reason) == ("operator", "wrong language")
    assert (attempt.label, attempt.delivered, attempt.repeat) == ("Waiting to be sent", False, False)


def test_neither_the_event_nor_the_row_is_stored_without_the_other(monkeypatch):
    monkeypatch.setattr(Attempt.objects, "bulk_create", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        request_cancel("t")
    assert kinds("t") == ["Status"]


def test_people_who_ask_at_once_make_one_request():
    together = threading.Barrier(4)

    def ask(person):
        together.wait()
        try:
            return request_cancel("t", by=Principal(f"operator {person}", "operator"), key=str(person))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as people:
        attempts = list(people.map(ask, range(4)))
    assert len({attempt.pk for attempt in attempts}) == 1
    assert sorted(attempt.repeat for attempt in attempts) == [False, True, True, True]
    assert kinds("t") == ["Status", "CancelRequest"]


def test_a_second_click_gets_the_first_attempt_even_after_the_end():
    first = request_cancel("t", key="form")
    recording.send(ev.status("t", "canceled"))
    second = request_cancel("t", key="form")
    assert (second.pk, second.repeat) == (first.pk, True)


def test_what_cannot_be_canceled_is_refused_by_name():
    recording.send(ev.status("done", "completed"))
    make_known("t", agent="unlisted")
    for agent, task_id, status, words in [
        ("worker", "never\0seen", 404, "No such task"),
        ("worker", "done", 409, "it is completed"),
        ("unlisted", "t", 422, "No URL is registered for the agent unlisted"),
    ]:
        with pytest.raises(Refused, match=words) as refusal:
            request_cancel(task_id, agent=agent)
        assert refusal.value.status == status
    assert not Attempt.objects.exists()


def test_many_are_stored_together_and_each_has_its_own_outcome():
    ids = [f"t{number}" for number in range(600)]
    make_known(*ids)
    recording.send(ev.status("t7", "failed"))
    with pytest.raises(Refused, match=r"tasks\.600: No such task"):
        request_cancels([*ids, "unknown"])
    left_out = request_cancels(ids).targets.exclude(handled="requested")
    assert list(left_out.values_list("task", "handled")) == [(pk_of("t7"), "ended_first")]
    assert Attempt.objects.count() == 599
    assert folded("t599").outcome == "pending"


def test_a_rebuild_sends_nothing_again(scripted, jobs):
    scripted.answers["CancelTask"] = scripted.answers["GetTask"]
    cancel("t")
    rebuild()
    make_known("later")
    cancel("later")
    assert [request.params["id"] for request in scripted.asked("CancelTask")] == ["t", "later"]


@pytest.mark.parametrize(
    ("act", "audited"),
    [
        (lambda: tracking.ask_now(OPERATOR, "worker", "t"), ["task.ask"]),
        (lambda: tracking.follow(OPERATOR, "worker", "unseen"), ["task.follow"]),
        (lambda: tracking.stop_tracking(OPERATOR, "worker", "t", "Gone"), ["tracking.stop"]),
        (
            lambda: not cancels.request_with_related(OPERATOR, "worker", "t", "", ["delegate"], "", "").repeat,
            ["cancel.many", "cancel.request", "cancel.request"],
        ),
    ],
    ids=["ask", "follow", "stop", "with delegates"],
)
def test_the_same_call_made_at_once_is_done_once(act, audited):
    recording.send(ev.delegated("t", "child"), ev.task("child"))
    catch_up()
    together = threading.Barrier(4)

    def call(_):
        together.wait()
        try:
            return act()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as callers:
        assert sorted(callers.map(call, range(4))) == [False, False, False, True]
    assert sorted(AuditEntry.objects.values_list("action", flat=True)) == audited

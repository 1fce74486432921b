import csv

import pytest

from tasks.models.access import AuditEntry
from tasks.models.bulk import BulkCancel
from tasks.models.outbox import Attempt
from tests.cancel_many.forms import opened, requested
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

CANCEL = "/cancel?agent=worker&task=boss"


@pytest.fixture(autouse=True)
def family(db):
    """boss delegates to done, which delegates to deep, which delegates back. reader and far rest on boss."""
    send(
        ev.task("boss"),
        ev.chunk("boss", "plan"),
        ev.effect("boss", "email", key="m1", description="Told the customer"),
        ev.effect("boss", "email", key="m1", noop=True),
        *(ev.delegated("boss", child) for child in ("done", "child", "ghost")),
        ev.task("done", "completed", text="Finished part"),
        ev.task("child", text="Near part"),
        ev.delegated("done", "deep", to_agent="helper"),
        ev.task("deep", text="Deep part", agent="helper"),
        ev.task("reader", text="Read it", references=["boss"]),
        ev.chunk("reader", "notes"),
        ev.task("far", text="Read the notes", references=["reader"]),
        ev.task("stranger"),
    )


def test_it_shows_the_whole_impact_and_stores_nothing(operator):
    page = operator.get(CANCEL)
    text = text_of(page)
    assert "Delegated tasks that may be running 3" in text and "Finished part" not in text
    assert "Near part · worker directly" in text and "Deep part · helper 2 steps away" in text
    assert "1 delegated task was never heard of, and may be running: ghost" in text
    assert "Dependents put at risk 2" in text and "Read the notes · worker 2 steps away" in text
    assert "Side effects so far 1 email Told the customer" in text
    assert b" checked" not in page.content.split(b"<main")[1]
    impact = csv.DictReader(b"".join(operator.get(link(page, "Download the impact"))).decode().splitlines())
    assert {row["taskId"] for row in impact} == {"reader", "far"}
    assert not Attempt.objects.exists() and not BulkCancel.objects.exists()


def test_the_default_is_this_task_alone(operator):
    assert opened(operator, CANCEL)().url == "/tasks/worker/boss"
    assert requested() == ["boss"] and not BulkCancel.objects.exists()


def test_ticked_tasks_are_included_and_each_is_audited(operator):
    assert opened(operator, CANCEL)("deep", "far").url == f"/cancels/{BulkCancel.objects.get().pk}"
    assert requested() == ["boss", "deep", "far"]
    audited = AuditEntry.objects.filter(action="cancel.request", actor="operator", detail="Runaway")
    assert sorted(entry.subject for entry in audited) == ["helper/deep", "worker/boss", "worker/far"]


def test_all_of_them_is_all_that_were_shown(operator):
    confirm = opened(operator, CANCEL)
    send(ev.delegated("boss", "late"), ev.task("late"), ev.task("ghost"))
    confirm("late", "stranger", all=["delegate"])
    assert requested() == ["boss", "child", "deep"]


def test_a_long_list_stays_short_and_can_be_included_whole(operator):
    send(*(ev.task(f"fan{n}", references=["boss"]) for n in range(300)))
    page = operator.get(CANCEL)
    assert "Also cancel all 302 running dependents" in text_of(page) and "and 299 more" in text_of(page)
    assert page.content.count(b'name="with"') < 60
    opened(operator, CANCEL)(all=["dependent"])
    assert len(requested()) == 303 and "child" not in requested()


@pytest.mark.parametrize("first", [(), ("child",)])
def test_a_form_that_is_sent_again_changes_nothing(operator, first):
    confirm = opened(operator, CANCEL)
    url, audited = confirm(*first).url, AuditEntry.objects.count()
    Attempt.objects.update(open=False, result="refused")
    assert confirm(*first).url == confirm("far", all=["delegate"]).url == url
    assert (requested(), AuditEntry.objects.count()) == (["boss", *first], audited)


def test_an_old_form_is_shown_afresh_and_requests_nothing(operator, monkeypatch):
    confirm = opened(operator, CANCEL)
    monkeypatch.setattr("dashboard.views.cancel.confirm.VALID_MINUTES", -1)
    answer = confirm("child")
    assert answer.status_code == 400 and b"out of date, so nothing was requested" in answer.content
    assert requested() == []


def test_a_missing_reason_keeps_the_ticks(operator):
    answer = opened(operator, CANCEL)("child", reason="")
    assert answer.status_code == 400 and answer.content.split(b"<main")[1].count(b" checked") == 1
    assert requested() == []


def test_delegates_are_asked_though_the_task_ended_meanwhile(operator):
    confirm = opened(operator, CANCEL)
    send(ev.status("boss", "failed"))
    assert "Ended first 1" in text_of(operator.get(confirm("child").url))
    assert requested() == ["child"]


def test_a_delegate_outside_the_scope_is_counted_and_neither_named_nor_asked(sign_in):
    limited = sign_in(scope=["worker"])
    text = text_of(limited.get(CANCEL))
    assert "1 more running, outside your access" in text and "Deep part" not in text and "helper" not in text
    opened(limited, CANCEL)("deep", all=["delegate"])
    assert requested() == ["boss", "child"]


def test_a_circle_of_delegations_does_not_offer_the_task_itself(operator):
    send(ev.delegated("child", "boss"))
    assert "Delegated tasks that may be running 3" in text_of(operator.get(CANCEL))


def test_the_delegates_of_a_canceled_task_can_still_be_canceled(operator):
    send(ev.status("boss", "canceled"))
    assert "Cancel the 2 still running" in text_of(operator.get("/tasks/worker/boss"))
    opened(operator, "/cancel/delegates?agent=worker&task=boss")()
    assert requested() == ["child", "deep"]


def test_the_outcomes_say_what_could_not_be_asked_and_what_was_left_out(operator):
    send(ev.delegated("boss", "mute"), ev.task("mute", agent="no-url"))
    assert "1 cannot be asked" in text_of(operator.get(CANCEL))
    text = text_of(operator.get(opened(operator, CANCEL)("mute", "deep").url))
    assert "No URL 1 Waiting 2" in text
    assert "Not in this set: 1 delegated task still running, and 1 delegated task never heard of." in text

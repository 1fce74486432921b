"""One task on which some work fails costs no other task anything."""

import io
import json

import pytest
from django.core.management import call_command
from django.db import OperationalError

from dashboard import wording
from tasks.db.faults import is_outage
from tasks.db.sql import postgres, select
from tasks.derived import cancels, checks, freshness, retries, spend, warnings
from tasks.derived.passages import indexing, quoting
from tasks.eventlog import aside
from tasks.models.aside import AsideRow
from tasks.models.derived import Change, MessageRow, PieceRow
from tasks.models.log import EventRow, TaskRow
from tasks.models.passages import TextChange
from tasks.queries import content, safety
from tasks.rules import fold
from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure, exports, people
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import levels, report, send, task, usd

pytestmark = pytest.mark.django_db
PASSAGE = " ".join(f"word{n}" for n in range(30))


def pk_of(task_id):
    return TaskRow.objects.get(a2a_id=task_id).pk


@pytest.fixture
def failing(monkeypatch):
    """Makes a function fail whenever `when` holds for its first argument. `monkeypatch.undo()` mends it."""

    def break_it(module, name, when, error=None):
        real = getattr(module, name)

        def broken(first, *args, **options):
            if when(first):
                raise error or ArithmeticError("private words")
            return real(first, *args, **options)

        monkeypatch.setattr(module, name, broken)

    return break_it


def is_bad(one):
    return one.id == "bad"


def has_bad(pks):
    return pk_of("bad") in pks


def story():
    events = []
    for name in ("bad", "good"):
        text = f"{PASSAGE} ".replace("word", name)
        events += [
            ev.task(name, text=f"Secret {name}", at=0),
            ev.chunk(name, "a", text, at=1),
            ev.spend(name, "2", at=2),
            ev.cancel_request(name, at=5),
            ev.status(name, "canceled", at=6),
            ev.task(f"after-{name}", "completed", text=text, references=[name], at=3),
        ]
    return send(*events, ev.task("alone", "completed", at=0))


def answer(task_id):
    [found] = safety.answers([pk_of(task_id)], None, freshness.for_safety_answer).values()
    return found.safe, [reason.code for reason in found.reasons]


def flagged():
    return {task_id for (_, task_id), found in report().items() if found["setAside"]}


def retry():
    AsideRow.objects.update(due=0)
    retries.retry_due()


@pytest.mark.parametrize(
    ("module", "name", "when"),
    [
        (fold, "apply", is_bad),
        *((module, "update", has_bad) for module in (cancels, checks, spend, warnings, indexing)),
    ],
)
def test_a_task_is_set_aside_flagged_and_tried_again(failing, monkeypatch, module, name, when):
    failing(module, name, when)
    assert story().accepted == 13
    assert flagged() == {"bad"}
    assert not Change.objects.exists()
    assert not TextChange.objects.exists()
    assert "set_aside" in task("bad")["openChecks"]
    assert "private" not in task("bad")["setAside"]
    assert (levels("after-good"), usd("good")["total"]) == ({"good": "confirmed"}, "2")
    assert "set_aside" in answer("bad")[1]
    assert "rests_on_set_aside" in answer("after-bad")[1]
    assert answer("alone") == (True, [])

    assert send(ev.spend("bad", "1", at=4), ev.spend("good", "1", at=4)).accepted == 2
    retry()
    assert (flagged(), AsideRow.objects.get().tries) == ({"bad"}, 1)
    rebuild()
    assert (flagged(), usd("good")["total"]) == ({"bad"}, "3")
    assert len(list(exports.lines())) == 2 + 15

    monkeypatch.undo()
    retry()
    assert (flagged(), usd("bad")["total"], levels("after-bad")) == (set(), "3", {"bad": "confirmed"})
    mended = report()
    rebuild()
    assert report() == mended


def test_a_completed_task_whose_text_cannot_be_compared_is_not_called_safe(failing, monkeypatch):
    failing(quoting, "update", has_bad)
    send(ev.chunk("source", "a", PASSAGE, at=0), ev.status("source", "canceled", at=5))
    send(*(ev.task(name, "completed", text=PASSAGE, at=2) for name in ("bad", "good")))
    assert (answer("bad"), levels("good")) == ((None, ["set_aside"]), {"source": "confirmed"})
    monkeypatch.undo()
    retry()
    assert (flagged(), levels("bad")) == (set(), {"source": "confirmed"})


def test_the_wait_between_tries_grows(failing):
    failing(fold, "apply", is_bad)
    send(ev.task("bad"))
    assert aside.take_due(10) == []
    dues = []
    for _ in range(3):
        retry()
        dues.append(AsideRow.objects.get().due)
    assert dues[2] - dues[1] > dues[1] - dues[0] >= 10_000_000


def test_events_of_a_task_that_is_set_aside_still_count_once(failing, monkeypatch):
    send(ev.spend("bad", "1", id="e1", at=1))
    failing(fold, "apply", is_bad)
    assert [send(ev.spend("bad", "1", id=id, at=2)).accepted for id in ("e2", "e2", "e3", "e1")] == [1, 0, 1, 0]
    assert usd("bad")["total"] == "1"
    monkeypatch.undo()
    retry()
    send(ev.spend("bad", "1", at=3))
    assert (usd("bad")["total"], flagged()) == ("4", set())


def test_an_outage_sets_nothing_aside(failing):
    story()
    failing(spend, "update", has_bad, OperationalError("database or disk is full"))
    with pytest.raises(OperationalError):
        report()
    assert Change.objects.exists()
    assert not AsideRow.objects.exists()


def test_a_sum_that_overflows_is_no_outage():
    big = "SELECT CAST(9223372036854775807 AS BIGINT) AS n"
    with pytest.raises(Exception, match=r"overflow|out of range") as raised, aside.savepoint():
        select(f"SELECT {'n + n' if postgres() else 'SUM(n)'} FROM ({big} UNION ALL {big}) AS two")
    assert not is_outage(raised.value)


@pytest.mark.parametrize("then", [[], [ev.spend("bad", "0", at=2)]])
def test_a_damaged_state_is_mended_from_the_log(failing, then):
    story()
    before = report()
    TaskRow.objects.filter(a2a_id="bad").update(folded=b"{damaged")
    send(*then, ev.status("alone", "completed", at=0))
    report()
    retry()
    assert report() == before


def test_a_task_with_an_unreadable_event_can_be_rebuilt_around_and_erased(failing):
    story()
    EventRow.objects.filter(task=pk_of("bad"), kind="Chunk").update(raw='{"Secret bad')
    call_command("rebuild", stdout=io.StringIO(), stderr=(errors := io.StringIO()))
    assert "Set aside after an error: 1." in errors.getvalue()
    erasure.erase(COMMAND_LINE, "worker", "bad", "Asked for")
    assert (flagged(), task("bad")["droppedEvents"]) == (set(), 1)
    assert b"Secret bad" not in b"".join(exports.lines())


def test_erasing_a_task_that_cannot_be_folded_leaves_no_content(failing):
    story()
    failing(fold, "apply", is_bad)
    erasure.erase(COMMAND_LINE, "worker", "bad", "Asked for")
    assert not any(rows.objects.filter(task=pk_of("bad")).exists() for rows in (PieceRow, MessageRow))
    assert b"Secret" not in bytes(TaskRow.objects.get(a2a_id="bad").folded)
    send(ev.task("bad", text="Secret bad, again"))
    assert b"Secret bad" not in b"".join(exports.lines())
    assert flagged() == {"bad"}


@pytest.mark.parametrize(("module", "name"), [(fold, "apply"), (wording, "total")])
def test_pages_show_the_others_and_flag_it(failing, client, module, name):
    client.force_login(people.add("operator", "operator").user)
    failing(module, name, lambda one: is_bad(one) and one.step)
    story()
    listed = client.get("/tasks").text
    assert "Secret good" in listed
    assert listed.count("Set aside</span>") == 1
    for address in ("/", "/spend", "/review", "/statements"):
        assert "1 task is set aside" in client.get(address).text
    assert "set aside" in client.get("/tasks/worker/bad").text.lower()
    for address in ("/tasks/worker/bad?tab=events", "/cancel?agent=worker&task=alone", "/tasks/worker/after-bad"):
        assert client.get(address).status_code < 500


def test_the_report_has_a_stand_in_for_a_task_that_cannot_be_shown(failing, monkeypatch):
    story()
    before = report()
    failing(content, "digests", lambda views: any(is_bad(view.task) and view.task.artifacts for view in views))
    call_command("report", stdout=(out := io.StringIO()), stderr=io.StringIO())
    found = {(each["agent"], each["taskId"]): each for each in json.loads(out.getvalue())["tasks"]}
    bad = found.pop(("worker", "bad"))
    assert (bad["state"], bad["checks"], bad["spend"]) == ("unknown", ["set_aside"], [])
    assert found == {key: each for key, each in before.items() if key[1] != "bad"}
    monkeypatch.undo()
    retry()
    assert report() == before


def test_a_charge_does_not_pass_for_deriving_the_warnings_that_failed(failing, monkeypatch):
    send(ev.task("up", at=0), ev.chunk("up", "a", append=True, at=1), ev.status("up", "canceled", at=2))
    report()
    failing(warnings, "update", has_bad)
    send(ev.task("bad", references=["up"], at=3))
    assert task("bad")["setAside"]
    monkeypatch.undo()
    send(ev.spend("bad", "1", at=4))
    assert (levels("bad"), task("bad")["setAside"]) == ({"up": "likely"}, None)

"""What a budget does about a workflow, and what it leaves alone."""

from datetime import UTC, datetime, timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from tasks.budgets import enforcing, looking
from tasks.clock import now
from tasks.models.access import AuditEntry
from tasks.models.alerts import Alert, Destination
from tasks.models.budgets import Breach, BreachTask, Budget
from tasks.models.log import EventRow, TaskRow
from tasks.models.outbox import Attempt
from tasks.models.workflows import DelegationRow
from tasks.queries import budgets as queries
from tasks.rules.access import COMMAND_LINE
from tasks.rules.budgets import MINUTE, Passing, Terms, passed
from tasks.rules.units import UNIT
from tasks.services import agent_lifecycle, audit, erasure, imports, prices
from tasks.services.rebuild import rebuild
from tests.agents.steps import pk_of, register, request_cancel
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db

URL = "http://127.0.0.1:9"  # Nothing here sends what is in the outbox.


@pytest.fixture(autouse=True)
def _agents(db):
    register(URL)
    register(URL, name="helper")


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


def budget(name="cap", **fields):
    return Budget.objects.create(name=name, **{"amount": 5 * UNIT, "enforced": True} | fields)


def change(budget, **fields):
    vars(budget).update(fields)
    budget.save()


def canceled():
    """After a sweep, and a hint of every task."""
    budgets = list(Budget.objects.all())
    looking.sweep(budgets)
    looking.look(budgets, list(TaskRow.objects.values_list("pk", flat=True)))
    return sorted(Attempt.objects.values_list("task__a2a_id", flat=True))


def workflow(spent="3"):
    send(ev.task("root"), ev.spend("root", "2"), ev.delegated("root", "a"), ev.delegated("root", "done"))
    send(ev.task("a"), ev.spend("a", spent), ev.spend("done", "0"), ev.status("done", "completed"), agent="helper")


def outcome(scope=None):
    [found] = queries.outcomes(queries.breaches(scope), scope)
    return found


def fall_quiet(minutes):
    EventRow.objects.update(received_at=now() - minutes * MINUTE)


def test_passing_cancels_each_running_task_once_and_tells():
    budget()
    workflow()
    assert canceled() == []  # Reached, not passed.
    send(ev.spend("a", "0.5"), agent="helper")
    assert canceled() == ["a", "root"]
    assert set(Attempt.objects.values_list("by", "reason")) == {
        ("budget cap", "The workflow passed its budget of 5 USD.")
    }
    Attempt.objects.update(open=False, result="refused")
    send(ev.spend("a", "1"), ev.delegated("a", "late"), ev.task("late"), agent="helper")
    rebuild()
    assert canceled() == ["a", "late", "root"]
    [alert] = Alert.objects.all()
    assert (alert.kind, alert.a2a_id) == ("budget", "root")
    assert "5.5 USD so far. A cancel is requested for 2 running tasks." in alert.text
    assert AuditEntry.objects.get(action="budget.stop").subject == "worker/root"
    found = outcome()
    assert (found.breach.spent, found.over, found.handled) == (5.5 * UNIT, 1.5 * UNIT, {"requested": 3})
    assert found.could_not_stop == ["It could not stop 2 tasks: the agent refused the cancel."]
    limited = outcome(frozenset(["worker"]))
    assert (limited.spent, limited.lower_bound, limited.handled) == (2 * UNIT, True, {"requested": 1})


@pytest.mark.parametrize(("spent", "stopped"), [("1", []), ("1.5", ["a", "b", "root"])])
def test_a_look_hurries_derivation_only_if_new_delegations_may_pass_a_budget(spent, stopped):
    budgets = [budget()]
    send(ev.task("root"), ev.spend("root", "2"), ev.delegated("root", "a"), ev.task("a"), ev.spend("a", "2"))
    send(ev.delegated("a", "b"), ev.task("b"), ev.spend("b", spent))
    send(ev.task("other"), ev.delegated("other", "c"), ev.task("c"), ev.spend("c", "4"))
    looking.look(budgets, list(TaskRow.objects.values_list("pk", flat=True)))
    assert sorted(Attempt.objects.values_list("task__a2a_id", flat=True)) == stopped
    assert DelegationRow.objects.exists() == bool(stopped)


def test_it_observes_until_it_is_enforced_and_then_stops_what_still_runs():
    cap = budget(enforced=False)
    workflow("4")
    send(ev.task("over"), ev.spend("over", "9"))
    assert canceled() == []
    assert list(BreachTask.objects.values_list("handled", flat=True)) == ["observed"] * 3
    assert not Alert.objects.exists()
    send(ev.status("over", "completed"))
    fall_quiet(75)
    change(cap, enforced=True)
    assert canceled() == ["a", "root"]
    assert [b.task.a2a_id for b in Breach.objects.exclude(enforced_at=None)] == [Alert.objects.get().a2a_id] == ["root"]


def test_two_budgets_and_a_second_process_request_one_cancel():
    first, _ = budget(), budget("other", amount=UNIT)
    workflow("4")
    assert canceled() == ["a", "root"]
    Attempt.objects.update(open=False, result="accepted")
    budget("third")
    pks = [pk_of("root"), pk_of("a", "helper")]
    enforcing.act(first, pks, Passing("spend", now(), 6 * UNIT), pks)  # It looked before the first had acted.
    assert canceled() == ["a", "root"]
    assert sorted(BreachTask.objects.values_list("handled", flat=True)) == ["already"] * 4 + ["requested"] * 2
    assert Alert.objects.count() == 3


def test_a_request_that_is_on_its_way_is_not_doubled():
    budget()
    workflow("4")
    request_cancel("root")
    assert canceled() == ["a", "root"]
    assert outcome().handled == {"already": 1, "requested": 1}


@pytest.mark.parametrize("fields", [{"enforced": False}, {"amount": 50 * UNIT}])
def test_a_relaxed_budget_stops_no_more(fields):
    cap = budget()
    workflow("4")
    canceled()
    stale = list(Budget.objects.all())
    change(cap, **fields)
    send(ev.delegated("root", "late"), ev.task("late"))
    looking.sweep(stale)
    assert canceled() == ["a", "root"]


@pytest.mark.parametrize(
    ("fields", "stopped"),
    [
        ({"agent": "worker"}, ["a", "root"]),
        ({"agent": "helper"}, []),
        ({"type": "worker"}, ["a", "root"]),
        ({"agent": "worker", "type": "other"}, []),
        ({"currency": "EUR"}, []),
    ],
)
def test_it_applies_by_the_first_task(fields, stopped):
    budget(**fields)
    workflow("9")
    assert canceled() == stopped


def test_a_task_that_turns_out_to_be_a_delegate_loses_its_observed_breach():
    cap = budget(agent="helper", enforced=False)
    send(ev.task("a"), ev.spend("a", "9"), agent="helper")
    canceled()
    assert Breach.objects.count() == 1
    send(ev.delegated("root", "a"))
    looking.look([cap], [pk_of("root")])
    assert not Breach.objects.exists()
    change(cap, enforced=True)
    assert canceled() == []


def test_cycles_and_shared_delegates_count_each_task_once():
    budget()
    links = ("ab", "bc", "ca", "ac", "cc", "pq", "pr", "qs", "rs")
    send(*(ev.delegated(*link) for link in links), ev.spend("c", "3"), ev.spend("s", "3"))
    assert canceled() == []
    send(ev.spend("b", "3"))
    assert canceled() == ["a", "b", "c"]
    assert Breach.objects.count() == 1


def test_it_says_what_it_cannot_see_or_stop():
    budget()
    register("", name="helper")
    workflow("4")
    send(ev.delegated("root", "nowhere"), ev.spend("root", model="unheard-of", tokens={"input": 7, "output": 0}))
    assert canceled() == ["root"]
    assert outcome().cannot_see == [
        "It cannot see the cost of 7 tokens with no price.",
        "It cannot see or stop 1 delegate never heard of here.",
    ]
    [stuck] = outcome().could_not_stop
    assert stuck == "It could not stop 1 task: no URL is set for the agent."
    assert stuck in Alert.objects.get().text
    register(URL, name="helper")
    assert canceled() == ["a", "root"]


def test_an_estimate_never_counts():
    budget(amount=1)
    send(ev.task("t"), ev.call("t", "c", "inFlight", model="gpt-4o", size={"input": 400_000}))
    assert canceled() == []
    [standing] = queries.standings(pk_of("t"), None)
    assert standing.spent is None
    assert "It cannot see the cost of model calls without reported usage, in 1 task." in standing.cannot_see


def test_running_time_passes_with_no_event(monkeypatch):
    cap = budget(amount=None, duration=180 * MINUTE)
    send(ev.task("t"))
    due = TaskRow.objects.get().started_at + cap.duration
    assert looking.sweep([cap]) == {pk_of("t"): due}
    assert canceled() == []
    monkeypatch.setattr(looking, "now", lambda: due + 1)
    assert canceled() == ["t"]
    assert Attempt.objects.get().reason == "The workflow passed its budget of 180 minutes."


def test_a_workflow_that_passes_with_its_last_charge_is_recorded():
    budget()
    send(ev.task("t"), ev.spend("t", "7"), ev.status("t", "completed"))
    assert canceled() == []
    assert outcome().over == 2 * UNIT
    assert "None of its tasks was still running." in Alert.objects.get().text


def test_an_import_is_not_live_even_if_it_is_an_export(tmp_path):
    budget(duration=MINUTE)
    send(ev.task("t", at=ago(5)), ev.spend("t", "9", at=ago(1)))
    call_command("export", str(file := tmp_path / "export.jsonl"))
    send(ev.status("t", "completed"))
    copy = file.read_bytes().replace(b'\\"t\\"', b'\\"copy\\"')
    assert imports.import_file(COMMAND_LINE, "export", [copy], None, print, trusted=True).added == 2
    send(ev.task("filed"), ev.spend("filed", "9"), source="file")
    assert canceled() == []
    send(ev.spend("copy", "0.01"))
    assert canceled() == ["copy"]


def test_what_was_restored_is_not_live_until_it_is_heard_from():
    budget(duration=MINUTE)
    send(ev.task("t", at=ago(5)), ev.spend("t", "9"))
    audit.log(COMMAND_LINE, "restore")
    assert canceled() == []
    send(ev.spend("t", "0.01"))
    assert canceled() == ["t"]


def test_a_price_or_a_rebuild_does_not_stop_quiet_work():
    budget()
    for name in ("quiet", "live"):
        fall_quiet(120)
        send(ev.task(name), ev.spend(name, model="own-model", tokens={"input": 10**6, "output": 0}))
    send(ev.task("old", at=ago(3 * 24 * 60)), ev.spend("old", "9", at=ago(3 * 24 * 60)))
    assert canceled() == []
    prices.set_price(COMMAND_LINE, "own-model", input=9 * UNIT, output=UNIT)
    rebuild()
    assert canceled() == ["live"]


def test_rename_erasure_and_removal():
    budget(agent="worker", type="worker")
    budget("unused", agent="idle")
    register(URL, name="idle")
    agent_lifecycle.rename(COMMAND_LINE, "worker", "boss")
    agent_lifecycle.remove(COMMAND_LINE, "idle")
    assert Budget.objects.get().agent == "boss"
    workflow("4")
    assert canceled() == ["a", "root"]
    erasure.erase(COMMAND_LINE, "boss", "root", "Asked to")
    agent_lifecycle.remove(COMMAND_LINE, "boss")
    Budget.objects.get().delete()
    assert (outcome().breach.name, outcome().over) == ("cap", UNIT)


def test_destinations_of_spend_alerts_get_those_of_budgets():
    for kind in ("spend", "warning"):
        Destination.objects.create(name=kind, webhook=True, kinds=[kind])
    import_module("tasks.migrations.0007_budgets").add_kind(apps, SimpleNamespace(connection=connection))
    assert dict(Destination.objects.values_list("name", "kinds")) == {
        "spend": ["spend", "budget"],
        "warning": ["warning"],
    }


def test_the_limit_that_was_passed_first_is_named_and_a_refund_counts():
    charges = [(30, 4), (10, 6), (20, -3)]
    assert passed(Terms(amount=5), charges, 0, 99) == Passing("spend", 30, 7)
    assert passed(Terms(amount=5, duration=25), charges, 0, 99) == Passing("time", 25, 3)
    assert passed(Terms(amount=7, duration=99), charges, 0, 99) is None

"""Budgets by page, command and API: what is refused, what a preview says, and what the pages show."""

from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError, call_command

from tasks.derived.derive import catch_up
from tasks.models.access import AuditEntry, Token
from tasks.models.budgets import Breach, Budget, Handled
from tasks.models.log import TaskRow
from tasks.rules.access import COMMAND_LINE, Principal
from tasks.rules.budgets import MINUTE, Terms
from tasks.rules.refusals import Refused
from tasks.rules.units import UNIT, to_time
from tasks.services import budgets
from tests.actions.walk import Browser, Script, _values
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db

NOW = datetime.now(UTC).replace(microsecond=0)


def ago(minutes=0, days=0):
    return NOW - timedelta(days=days, minutes=minutes)


def finished(name, amount, days=1, **more):
    charge = [ev.spend(name, amount, at=ago(9, days), **more)] if amount or more else []
    return [ev.task(name, at=ago(10, days)), *charge, ev.status(name, "completed", at=ago(8, days))]


@pytest.fixture
def history():
    send(
        ev.task("tree", type="report", text="Write the report", at=ago(60)),
        ev.spend("tree", "2", at=ago(59)),
        ev.delegated("tree", "part", to_agent="helper", at=ago(58)),
        ev.status("tree", "completed", at=ago(57)),
        ev.task("part", agent="helper", at=ago(58)),
        *(ev.spend("part", amount, agent="helper", at=ago(at)) for amount, at in [("3", 50), ("1", 40), ("2.5", 30)]),
        *finished("exact", "5"),
        *finished("dear", "9"),
        *finished("old", "90", days=31),
        *finished("silent", None),
        *finished("euros", "70", currency="EUR"),
        *finished("unpriced", None, model="house", tokens={"input": 5}),
    )
    catch_up()


def command(*arguments):
    call_command("budget", *arguments, stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


def page(browser, url, status=200):
    answer = browser.client.get(url)
    assert answer.status_code == status
    return BeautifulSoup(answer.content, "html.parser").main


def text(element):
    return " ".join(element.get_text().split())


def test_a_preview_replays_whole_workflows_of_the_last_30_days(history):
    found = Script("admin").get("budgets/preview", amount="5").json()
    totals = {key: found[key] for key in ("covered", "stopped", "spentAfter", "unseen", "cancelsNow")}
    assert totals == {"covered": 6, "stopped": 2, "spentAfter": "2.5", "unseen": 3, "cancelsNow": 1}
    assert [(each["taskId"], each["spentAfter"]) for each in found["workflows"]] == [("tree", "2.5"), ("dear", "0")]
    assert [(each["taskId"], datetime.fromisoformat(each["passedAt"])) for each in found["running"]] == [
        ("tree", ago(40))
    ]
    assert not Budget.objects.exists()


def test_a_preview_counts_aborted_calls_and_unknown_delegates_as_unseen():
    send(*finished("cut", "1"), ev.call("cut", "c1", "aborted", at=ago(9, 1)))
    send(*finished("boss", "1"), ev.delegated("boss", "stranger", at=ago(9, 1)), *finished("plain", "1"))
    catch_up()
    past = budgets.preview(COMMAND_LINE, "Cap", {"amount": "5"}).past
    assert (past.covered, past.unseen) == (3, 2)


def test_a_preview_does_not_promise_to_cancel_an_imported_workflow():
    send(ev.task("imported", at=ago(9)), ev.spend("imported", "9", at=ago(8)), source="file")
    past = budgets.preview(COMMAND_LINE, "Cap", {"amount": "5"}).past
    assert (past.stopped, past.cancels_now) == (1, 0)


@pytest.mark.parametrize(
    ("given", "covered", "stopped", "after"),
    [
        ({"minutes": "15"}, 6, 1, 3.5),
        ({"amount": "1", "agent": "helper"}, 0, 0, None),  # Its task is only a delegate.
        ({"amount": "1", "type": "report"}, 1, 1, 6.5),
        ({"amount": "69", "currency": "eur"}, 6, 1, 0),
    ],
)
def test_a_preview_follows_the_terms(history, given, covered, stopped, after):
    past = budgets.preview(COMMAND_LINE, "Cap", given).past
    assert (past.covered, past.stopped, past.spent_after) == (covered, stopped, after and after * UNIT)


def test_the_command_previews_and_changes_only_what_is_given(history):
    assert "Spent after that: at least 2.5 USD" in command("set", "Cap", "--amount", "5", "--dry-run")
    assert not Budget.objects.exists()
    assert "It observes" in command("set", " Cap ", "--amount", " $5 ", "--agent", " worker", "--minutes", "1.5")
    assert "It is enforced" in command("set", "Cap", "--enforce")
    assert "Did you mean 'report'?" in command("set", "Cap", "--type", "reprot", "--minutes", "")
    assert [(b.terms, b.enforced) for b in Budget.objects.all()] == [
        (Terms(5 * UNIT, "USD", None, "worker", "reprot"), True)
    ]
    assert command("list").startswith("Cap: 5 USD, for each workflow of agent 'worker' and type 'reprot'; enforced")
    detail = AuditEntry.objects.filter(action="budget.set").earliest("pk").detail
    assert detail == "5 USD or 1.5 minutes, for each workflow of agent 'worker'; observing"
    command("remove", "Cap")
    with pytest.raises(CommandError, match="No budget is named 'Cap'"):
        command("remove", "Cap")


def test_bad_input_is_refused_by_name(history):
    script, browser = Script("admin"), Browser("admin")
    for given, cause in [
        ({"amount": ""}, "needs an amount"),
        ({"amount": "0"}, "more than 0"),
        ({"amount": "NaN"}, "more than 0"),
        ({"amount": "1e-12"}, "too small"),
        ({"amount": "five"}, "must be a number"),
        ({"minutes": "1e999999"}, "at most"),
        ({"currency": "$"}, "must be a code"),
        ({"agent": "Wroker"}, "is named 'Wroker'. Did you mean 'worker'?"),
        ({"name": "a\nb"}, "one line"),
    ]:
        fields = {"name": "Cap", "amount": "5"} | given
        answer = script.post("budgets", **fields)
        assert (answer.status_code, cause in answer.text) == (400, True), answer.text
        answer = browser.client.post("/budgets/set", fields)
        assert (answer.status_code, cause in text(BeautifulSoup(answer.content, "html.parser"))) == (400, True), given
    assert not Budget.objects.exists()


def test_editing_opens_with_the_current_values_and_refuses_a_stale_form(history):
    budget, _ = budgets.save(COMMAND_LINE, "Cap", {"amount": "5", "minutes": "1.5", "type": "report"}, enforce=True)
    browser = Browser("admin")
    fields = {name: value for name, [value] in _values(page(browser, "/budgets/edit?name=Cap").form).items()}
    assert (fields["amount"], fields["minutes"], fields["type"]) == ("5", "1.5", "report")
    shown = BeautifulSoup(browser.client.get("/budgets/preview", fields | {"amount": "4"}).content, "html.parser")
    assert "This cancels 1 running workflow right now" in text(shown)
    browser.post("/budgets/set", **fields | {"amount": "4"})
    assert Budget.objects.values_list("pk", "amount", "enforced").get() == (budget.pk, 4 * UNIT, True)
    assert browser.client.post("/budgets/set", fields | {"amount": "3"}).status_code == 409
    assert "has that name already" in text(page(browser, "/budgets/preview?name=Cap&amount=1", 400))


def test_someone_limited_to_some_agents_sets_none_and_sees_only_theirs(history):
    budgets.save(COMMAND_LINE, "Cap", {"amount": "5", "agent": "worker"})
    budgets.save(COMMAND_LINE, "Any", {"amount": "50"})
    with pytest.raises(Refused, match="every agent"):
        budgets.save(Principal("sam", "admin", frozenset({"helper"})), "Mine", {"amount": "1", "agent": "helper"})
    script = Script("admin")
    Token.objects.update(agents=["helper"])
    assert [budget["name"] for budget in script.get("budgets").json()["budgets"]] == ["Any"]
    assert script.get("budgets/breaches", name="Cap").status_code == 404
    assert script.get("budgets/preview", amount="1").status_code == 403


def test_pages_show_how_near_a_budget_is_and_what_one_did(history):
    budgets.save(COMMAND_LINE, "Roomy", {"amount": "10", "minutes": "600"})
    cap, _ = budgets.save(COMMAND_LINE, "Cap", {"amount": "5"}, enforce=True)
    tree, part, at = TaskRow.objects.get(a2a_id="tree"), TaskRow.objects.get(a2a_id="part"), to_time(ago(40))
    terms = {"name": "Cap", "amount": 5 * UNIT, "currency": "USD", "limit": "spend", "spent": 6 * UNIT}
    breach = Breach.objects.create(budget=cap, task=tree, passed_at=at, enforced_at=at + MINUTE, **terms)
    breach.tasks.create(task=part, handled=Handled.REQUESTED, at=at)

    browser = Browser("viewer")
    assert "Overshot by $3.50 so far" in text(listed := page(browser, "/budgets"))
    assert not listed.select("a[href*=enforce], a[href*=edit], a[href*=remove]")
    panel = text(page(browser, "/tasks/helper/part").select_one("#budgets"))
    assert "The budget “Cap” asked to cancel this task" in panel and "$8.50 of $10.00" in panel
    assert "Overshot by $3.50" in text(page(browser, "/workflow?agent=worker&task=tree").select_one("#budgets"))
    assert "cannot see the spend of 1 task" in text(page(browser, "/tasks/worker/silent").select_one("#budgets"))
    [breach] = Script("viewer").get("budgets/breaches", name="Cap").json()["breaches"]
    assert (breach["taskId"], breach["spent"], breach["overshoot"]) == ("tree", "8.5", "3.5")

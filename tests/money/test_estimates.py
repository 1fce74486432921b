"""Aborted calls, and calls that nobody sees, wherever cancels are summed."""

import json
from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from tasks.derived import cancels
from tasks.derived.derive import catch_up
from tasks.models.cancels import CancelRow
from tasks.queries.spending import forecast
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import UNIT
from tasks.services import agents, people, prices
from tasks.services.policies import set_policy
from tests.money.story import MARCH, aborted, asked, sheet, statement
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send, task

ALL = "/spend?range=all"
AMOUNTS = "currency,total,before,window,after,uncertain,billable,writtenOff,undecided,notCanceled"


@pytest.fixture(autouse=True)
def priced(db):
    """So `aborted` costs $0.01 for its input and $0.02 for its output, half of that in the window."""
    prices.set_price(COMMAND_LINE, "house", input=10 * UNIT, output=100 * UNIT)


@pytest.fixture
def operator(client):
    agents.save("worker", url="http://127.0.0.1:9/")
    client.force_login(people.add("operator", "operator").user)
    return client


def test_cancels_that_only_aborted_a_call_have_a_headline_and_a_chart(viewer):
    send(*aborted("a"), *aborted("b"))
    page = viewer.get(ALL)
    text = text_of(page)
    assert "Estimate for aborted calls ≈ $0.06 ≈ $0.02 missing from the window; none reported after a request" in text
    assert "because of 2 aborted calls" in text and "taskwake-run" not in text
    assert "0 none reported ≈ $0.06 window ≈ $0.02" in text
    for picture in page.context["pictures"]:
        [column] = [column for column in picture["columns"] if column["tasks"]]
        assert column["estimate"] and not column["segments"] and picture["rails"]


def test_the_estimate_stands_beside_what_was_reported_and_is_never_billed(viewer):
    set_policy(COMMAND_LINE, "worker", "bill")
    made = [ev.spend("a", "1", at=1), ev.chunk("a", "x", last=True, at=10.21)]
    send(*aborted("a", *made), *asked("b", ev.spend("b", "2", at=11)))
    text = text_of(viewer.get(ALL))
    assert "Reported after a request at least $2.00" in text and "Estimate for aborted calls ≈ $0.03" in text
    document = statement(viewer)
    [spend] = document["total"]["spend"]
    assert [spend[name] for name in ("total", "window", "billable", "writtenOff")] == ["3", "2", "1", "2"]
    estimate = {"currency": "USD", "aborted": "0.03", "withoutUsage": "0", "inFlight": "0", "window": "2.01"}
    assert document["total"].items() >= {"estimate": [estimate], "atLeast": True, "abortedCalls": 1}.items()
    for line in document["tasks"]:
        own = task(line["taskId"])
        assert (line["estimate"], line["atLeast"]) == (own["estimate"], own["atLeast"])
        assert line["spend"][0]["windowReported"] is own["spend"][0]["windowReported"]
    text = text_of(viewer.get(f"/statements?{MARCH}"))
    assert "Total at least 3.00 USD" in text and "Billable 1.00" in text
    assert text.count("Estimate: ≈ $0.03 missing from the total, ≈ $0.01 from the window") == 4  # top, agent, all, task


def test_a_sum_is_exact_only_if_every_tasks_calls_were_seen_to_finish(viewer):
    send(*asked("seen", ev.calls_seen("seen", at=0), ev.spend("seen", "1", at=11)))
    text = text_of(viewer.get(ALL))
    assert "Reported after a request $1.00" in text and "at least" not in text and "Estimate" not in text
    assert statement(viewer)["total"]["atLeast"] is False
    send(*asked("blind"))
    page = viewer.get(ALL)
    assert "Reported after a request at least $1.00" in text_of(page) and "taskwake-run" in text_of(page)
    listed = text_of(viewer.get(link(page, "1 canceled task whose calls nobody sees")))
    assert "worker blind" in listed and "worker seen" not in listed


def test_a_lower_bound_is_never_rounded_up(viewer):
    send(*asked("t", ev.spend("t", "1.999", at=11)))
    text = text_of(viewer.get(ALL))
    assert "after a request at least $1.99 " in text and "Thrown away at least $1.99 " in text


def test_an_estimate_goes_when_its_call_reports(viewer):
    call = {"since": 8, "model": "house", "size": {"input": 4200, "output": 420}}
    send(*asked("t", ev.call("t", "c", "inFlight", at=10, **call), ends=None))
    text = text_of(viewer.get(ALL))
    assert "Estimate for unreported calls ≈ $0.02" in text and "1 call in flight" in text
    send(ev.call("t", "c", "finished", at=11, tokens={"input": 1000, "output": 100}, **call))
    text = text_of(viewer.get(ALL))
    assert "Reported after a request $0.00 to $0.02" in text and "Estimate" not in text


def test_an_aborted_call_with_no_price_is_told_in_tokens(viewer):
    send(*aborted("t", model="unheard-of"))
    assert "Estimate for aborted calls ≈ 1,200 unpriced tokens" in text_of(viewer.get(ALL))
    assert statement(viewer)["total"].items() >= {"estimate": [], "estimateUnpricedTokens": 1200}.items()


def test_csv_keeps_its_columns_and_tells_none_reported_from_zero(viewer):
    send(*aborted("none"), *asked("zero", ev.spend("zero", "0", at=11)))
    send(*aborted("euros", ev.spend("euros", "7", currency="EUR", at=1)))
    rows = sheet(viewer, "tasks")
    assert ",".join(rows[0]).startswith(f"agent,taskId,type,at,outcome,policy,unpricedTokens,droppedEvents,{AMOUNTS},")
    names = ("taskId", "currency", "total", "window", "windowReported", "estimateAborted", "abortedCalls")
    assert sorted(tuple(row[name] for name in names) for row in rows) == [
        ("euros", "EUR", "7", "", "false", "", "1"),
        ("euros", "USD", "", "", "false", "0.03", ""),
        ("none", "USD", "", "", "false", "0.03", "1"),
        ("zero", "USD", "0", "0", "true", "", "0"),
    ]
    _, dollars = sheet(viewer, "totals")
    counts = "tasks,pendingTasks,deliveredArtifacts,unreportedTasks,noChargeInWindowTasks,unpricedTokens"
    assert ",".join(dollars).startswith(f"agent,{AMOUNTS},{counts},droppedEventsTasks,tooLateTasks,")
    assert (Decimal(dollars["estimateAborted"]), dollars["atLeast"]) == (Decimal("0.06"), "true")


def test_the_scorecards_download_has_the_cost(viewer):
    send(*aborted("t"))
    [score] = json.loads(b"".join(viewer.get("/scorecard.json?range=all")))["scorecard"]
    expected = {"window": None, "windowReported": False, "estimateAborted": "0.03", "estimateWindow": "0.01"}
    assert score.items() >= expected.items() and list(score).index("p95Seconds") == 8


def test_the_forecast_has_the_estimate_and_says_why_it_is_at_least(operator):
    send(ev.task("now"), *aborted("a"), *aborted("b"), *asked("c", ev.spend("c", "0.25", at=11)))
    catch_up()
    text = text_of(operator.get("/cancel?agent=worker&task=now"))
    assert "Likely cost at least $0.25 (median of 1)" in text
    assert "Estimate ≈ $0.03 for aborted calls (median of 2); ≈ $0.01 in the window (median of 2)" in text
    assert "2 aborted a call" in text and "Nobody saw the model calls of 1" in text


def test_the_forecast_does_not_count_a_window_from_an_earlier_request():
    send(*aborted("t", ev.cancel_request("t", at=10.22)))
    catch_up()
    assert forecast("worker").aborted_estimates and not forecast("worker").window_estimates


def test_a_bulk_cancel_has_the_estimate_of_the_tasks_that_it_stopped(operator):
    send(ev.task("a"), ev.task("b"), *aborted("earlier"))
    tasks = [{"agent": "worker", "taskId": name} for name in ("a", "b", "earlier")]
    stored = operator.post("/api/v1/bulk-cancels", {"tasks": tasks}, content_type="application/json").json()
    send(ev.call("a", "c", "aborted", model="house", size={"input": 4200}), ev.spend("b", "1"))
    send(ev.status("a", "canceled"), ev.status("b", "canceled"))
    text = text_of(operator.get(stored["page"]))
    assert "since the request at least $1.00 Estimate: ≈ $0.01 missing from the total" in text
    assert "1 aborted call and 1 canceled task whose calls nobody sees" in text
    assert "In its window none reported estimate ≈ $0.01" in text
    cost = operator.get(f"/api/v1/bulk-cancels/{stored['id']}").json()["cost"]
    assert (cost["spend"][0]["window"], cost["estimate"][0]["aborted"], cost["atLeast"]) == ("1", "0.01", True)


def test_rows_of_an_earlier_release_are_counted_again(viewer):
    send(*asked("t", ev.spend("t", "1", at=11)))
    catch_up()
    old = {"counts": {"tasks": 1, "honored": 1}, "money": {"USD": {"tasks": 1, "reported": 1, "window": 10**9}}}
    CancelRow.objects.update(tally=json.dumps(old), marks=" tasks honored ", stop='{"outcome":"honored"}')
    cancels.recount()
    assert "Reported after a request $1.00" in text_of(viewer.get(ALL))
    import_module("tasks.migrations.0005_model_calls").queue_cancels(apps, connection.schema_editor())
    assert statement(viewer)["total"].items() >= {"atLeast": True, "unseenCallsTasks": 1, "tasks": 1}.items()
    assert "Reported after a request at least $1.00" in text_of(viewer.get(ALL)) and forecast("worker").unseen == 1

"""What delegates add to the cost of a cancel, in each place that gives that cost."""

import csv
import io

import pytest

from tasks.derived.derive import catch_up
from tasks.models.derived import Change
from tasks.services import agents, people
from tasks.services.rebuild import rebuild
from tests.money.story import MARCH, asked, sheet, statement
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send, task

OUTLIVED = "delegate_outlived_cancel"


@pytest.fixture(autouse=True)
def chain(db):
    """boss is asked at 10 and ends at 12. It delegated to mid, and mid to another agent's deep."""
    send(*asked("boss"), ev.task("mid", at=1), ev.task("deep", agent="helper", at=2))
    send(ev.delegated("boss", "mid", at=1), ev.delegated("mid", "deep", at=2))
    catch_up()


def deep(amount, **fields):
    return ev.spend("deep", amount, agent="helper", **fields)


def summed(client):
    return [(s["sinceRequest"], s["uncertain"]) for s in statement(client)["total"]["delegates"]["spend"]]


def test_the_report_splits_at_the_request_at_any_depth():
    send(deep("1", at=5), deep("2", since=ev.stamp(9), at=10), deep("4", at=10), ev.spend("mid", "8", at=30))
    spend = {"currency": "USD", "total": "15", "sinceRequest": "12", "uncertain": "2"}
    assert task("boss")["delegates"] == {"tasks": 2, "spend": [spend]}
    assert task("mid")["delegates"]["spend"] == [spend | {"total": "7", "sinceRequest": None, "uncertain": None}]
    assert task("deep", "helper")["delegates"] is None


@pytest.mark.parametrize(
    ("events", "fails"),
    [
        ([deep("1", at=13)], True),
        ([deep("1", at=12)], False),
        ([deep("1", since=ev.stamp(11), at=30)], False),
        ([ev.effect("deep", key="k", agent="helper", at=13)], True),
        ([ev.effect("deep", key="k", noop=True, agent="helper", at=13)], False),
        ([deep("1", at=13), ev.cancel_request("deep", agent="helper", at=14)], False),
    ],
)
def test_the_check_stays_when_the_delegates_end(events, fails):
    send(*events, ev.status("mid", "completed", at=40), ev.status("deep", "completed", agent="helper", at=40))
    assert (OUTLIVED in task("boss")["checks"], task("boss")["settled"]) == (fails, not fails)


def test_only_a_charge_under_a_cancel_is_urgent_and_it_reaches_the_stored_sums(viewer):
    send(ev.task("other", at=0), ev.task("its", at=0), ev.delegated("other", "its", at=1))
    catch_up()
    send(ev.spend("its", "1", at=20))
    assert not Change.objects.filter(urgent=True).exists()
    send(deep("3", at=20))
    assert Change.objects.filter(urgent=True).exists()
    assert summed(viewer) == [("3", "0")]
    text = text_of(viewer.get("/spend?range=all"))
    assert "Delegates since the request $3.00" in text and "delegates outlived 1" in text
    assert "$3.00 outlived 1 cancel" in text
    assert "Delegates since the request: 3.00 USD" in text_of(viewer.get(f"/statements?{MARCH}"))
    [row] = sheet(viewer, "totals")
    assert (row["total"], row["delegatesSinceRequest"], row["outlivedTasks"]) == ("", "3", "1")


def test_a_charge_counts_once_under_two_cancels_and_with_its_own(viewer):
    send(deep("1", at=8), deep("2", at=15), deep("4", at=25))
    assert summed(viewer) == [("6", "0")]
    send(*asked("rival", start=-3), ev.delegated("rival", "deep", at=1), ev.cancel_request("mid", at=11))
    assert summed(viewer) == [("7", "0")]
    assert task("boss")["delegates"]["spend"][0]["sinceRequest"] == "6"
    send(ev.cancel_request("deep", agent="helper", at=20))
    whole = statement(viewer)
    assert summed(viewer) == [("3", "0")] and whole["total"]["spend"][0]["window"] == "4"
    assert "Delegates since the request $3.00" in text_of(viewer.get("/spend?range=all"))
    rebuild()
    assert statement(viewer) == whole


def test_an_unreported_call_is_an_estimate_beside_the_figure(viewer):
    call = ev.call("deep", "c", "aborted", agent="helper", since=13, at=14, model="gpt-4o", size={"input": 420_000})
    send(deep("1", at=13), call)
    lack = task("boss")["delegatesLack"]
    assert (lack["atLeast"], lack["estimate"]) == (True, {"USD": "0.25"})
    assert "request at least $1.00 Estimate: ≈ $0.25 more" in text_of(viewer.get("/tasks/worker/boss"))


def test_the_dearest_figure_is_the_largest(viewer):
    send(ev.spend("boss", "1", at=11), deep("2", at=13))
    assert 'dearest">$2.00' in viewer.get("/tasks/worker/boss").text
    send(ev.spend("boss", "5", at=14))
    page = viewer.get("/tasks/worker/boss").text
    assert 'dearest">$5.00' in page and 'dearest">$2.00' not in page


@pytest.mark.parametrize(("scope", "cost"), [(None, "778.00"), (["worker"], "1.00")])
def test_each_place_gives_only_the_readers_agents(client, scope, cost):
    agents.save("worker", url="http://127.0.0.1:9")
    client.force_login(people.add("operator", "operator", scope).user)
    send(ev.spend("mid", "1", at=13), deep("777", at=13), ev.task("next", at=50))
    send(ev.status("mid", "completed", at=40), ev.status("deep", "completed", agent="helper", at=40))
    catch_up()
    confirmation = "/cancel?agent=worker&task=next"
    for url in ("/tasks/worker/boss", "/spend?range=all", f"/statements?{MARCH}", "/spend/tasks", confirmation):
        text = text_of(client.get(url))
        assert cost in text and not (scope and ("777.00" in text or "778.00" in text)), url
    assert "Delegates have outlived 1 cancel of worker before" in text
    assert summed(client) == [(cost.removesuffix(".00"), "0")]
    [boss] = [each for each in client.get("/api/v1/tasks").json()["tasks"] if each["taskId"] == "boss"]
    assert boss["delegates"]["spend"][0]["total"] == cost.removesuffix(".00")


def test_a_bulk_cancels_rows_have_spend_after_the_end_and_that_of_delegates(client):
    agents.save("worker", url="http://127.0.0.1:9")
    client.force_login(people.add("operator", "operator").user)
    send(ev.task("top"), ev.task("sub"), ev.delegated("top", "sub"))
    body = {"tasks": [{"agent": "worker", "taskId": "top"}]}
    url = f"/api/v1/bulk-cancels/{client.post('/api/v1/bulk-cancels', body, 'application/json').json()['id']}"
    send(ev.status("top", "canceled"))
    send(ev.spend("top", "1"), ev.spend("sub", "2"))
    answer = client.get(url).json()
    assert answer["cost"]["delegates"]["spend"][0]["sinceRequest"] == "2"
    [row] = csv.DictReader(io.StringIO(b"".join(client.get(f"{url}.csv")).decode()))
    assert (row["window"], row["after"], row["delegatesSinceRequest"]) == ("", "1", "2")
    text = text_of(client.get(answer["page"]))
    assert "After its end $1.00 Its delegates since the request $2.00" in text and "beyond that $2.00" in text

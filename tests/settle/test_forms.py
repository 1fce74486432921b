"""Stale forms, second clicks and ingest tokens change nothing."""

import re

import pytest

from tasks.derived import derive
from tasks.queries.tasks import get_task
from tasks.services import decisions, people
from tests.support import events as ev
from tests.support.locks import held_elsewhere
from tests.support.recording import send, task

POLICY = "/decide?agent=worker&task=u&kind=task-policy"


@pytest.fixture(autouse=True)
def operator(client, story):
    client.force_login(people.add("operator", "operator", agents=None).user)


def ticks(client):
    return re.findall(r'name="item" value="([^"]+)"', client.get("/review").text)


def test_a_second_click(client):
    form = {
        "value": "bill",
        "reason": "Agreed",
        "seen": re.search(r'name="seen" value="([^"]+)"', client.get(POLICY).text)[1],
    }
    assert client.post(POLICY, form).status_code == 302
    second = client.post(POLICY, form | {"value": "discard"})
    assert (second.status_code, "operator has decided on" in second.text) == (409, True)
    [(_, decision)] = get_task("worker", "u", None).task.decisions
    assert (decision.value, decision.by, decision.reason) == ("bill", "operator", "Agreed")


def test_a_bulk_verdict_on_evidence_that_has_grown_changes_none(client):
    form = {"item": ticks(client), "value": "safe", "reason": "Read them"}
    send(ev.consumed("c", "u", "three", at=10))
    answer = client.post("/review/decide", form)
    assert (answer.status_code, "has changed since you looked" in answer.text) == (409, True)
    assert [task(id)["warnings"][0]["review"] for id in "abc"] == ["open"] * 3
    assert client.post("/review/decide", form | {"item": ticks(client)}).status_code == 302
    assert ticks(client) == []


def review_all(client, value):
    """Opens the dialog, and gives a function that confirms it."""
    url = "/review/all?agent=worker&task=u"
    seen = re.search(r'name="seen" value="([^"]+)"', client.get(url).text)[1]
    return lambda: client.post(url, {"value": value, "reason": "Read them", "seen": seen}).status_code


def standings(ids):
    return [task(id)["warnings"][0]["review"] for id in ids]


def test_a_verdict_on_all_is_for_the_dependents_that_were_shown(client, decide):
    confirm = review_all(client, "safe")
    decide("c", "review", "safe")
    send(ev.task("d", text="The newcomer", references=["u"], at=7))
    assert (confirm(), standings("abd")) == (409, ["open"] * 3)
    assert "The newcomer" in client.get("/review/all?agent=worker&task=u").text
    assert (review_all(client, "safe")(), standings("abcd")) == (302, ["safe"] * 4)


def test_a_verdict_on_all_is_for_the_evidence_that_was_shown(client):
    confirm = review_all(client, "safe")
    send(ev.consumed("c", "u", "three", at=10))
    assert (confirm(), standings("abc")) == (409, ["open"] * 3)


@pytest.mark.parametrize("at_once", [1, 1000])
@pytest.mark.parametrize("verdict", ["safe", "redo", "discarded"])
def test_a_verdict_on_all_does_not_reopen_its_own(client, monkeypatch, verdict, at_once):
    monkeypatch.setattr(decisions, "MOST_AT_ONCE", at_once)
    assert (review_all(client, verdict)(), standings("abc")) == (302, [verdict] * 3)


def test_a_task_is_not_called_settled_while_its_warnings_are_being_derived(client):
    send(ev.status("quiet", "canceled"))
    with held_elsewhere(derive._LOCK):
        page = client.get("/tasks/worker/quiet").text
    assert ('id="behind"' in page, 'id="settled"' in page) == (True, False)
    page = client.get("/tasks/worker/quiet").text
    assert ('id="behind"' in page, 'id="settled"' in page) == (False, True)


def test_each_page_that_shows_warnings_says_once_that_some_may_be_missing(client):
    urls = ["/", "/tasks?warning=open", "/review", "/lineage", "/lineage?agent=worker&task=u"]
    send(ev.status("quiet", "canceled"))
    with held_elsewhere(derive._LOCK):
        assert [url for url in urls if client.get(url).text.count('id="behind"') != 1] == []


def test_an_agent_cannot_send_a_decision():
    with pytest.raises(ValueError, match="only an operator decides"):
        send({"decision": {"taskId": "u", "kind": "task-policy", "value": "bill"}})

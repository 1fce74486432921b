"""The list, the workflow page and budgets each add up a workflow, and must tell the same."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tasks.budgets import looking
from tasks.derived.derive import catch_up
from tasks.models.budgets import Budget
from tasks.models.outbox import Attempt
from tasks.queries import budget_preview, budgets, workflows
from tasks.rules.access import COMMAND_LINE
from tasks.rules.budgets import MINUTE, Terms
from tasks.rules.units import UNIT
from tasks.services import agents, people, tokens
from tasks.services import budgets as setting
from tests.agents.steps import pk_of
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send, task

PAGE = "/workflow?agent=worker&task=boss"
API = "/api/v1/workflow?agent=worker&taskId=boss"


@pytest.fixture
def operator(client, db):
    """Nothing sends the outbox in this process, so the agent's URL is never called."""
    agents.save("worker", url="http://127.0.0.1:9")
    client.force_login(people.add("olga", "operator").user)
    return client


def api(client, url, scope=None):
    secret = tokens.create_token(f"reader-{len(url)}", "viewer", scope)
    return client.get(url, headers={"Authorization": f"Bearer {secret}"})


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


def answer(task_id, **envelope):
    return ev.event("message", {"taskId": task_id, "messageId": "1", "role": "ROLE_AGENT", "parts": []}, **envelope)


def sweep():
    catch_up()
    looking.sweep(list(Budget.objects.all()))


def test_a_delegate_that_answered_by_message_adds_its_spend_and_is_no_running_task(operator):
    setting.save(COMMAND_LINE, "Cap", {"amount": "1"}, enforce=True)
    send(ev.task("boss", at=ago(9)), ev.calls_seen("boss", at=ago(9)), ev.spend("boss", "1", at=ago(8)))
    send(ev.delegated("boss", "m", at=ago(8)), ev.spend("m", "0.25", at=ago(7)), answer("m", at=ago(7)))
    sweep()
    assert [attempt.task.a2a_id for attempt in Attempt.objects.all()] == ["boss"]
    send(ev.status("boss", "canceled"))
    assert "delegate_still_running" not in task("boss")["checks"]

    total = workflows.totals([pk_of("boss")], None)[pk_of("boss")]
    assert (total.tasks, total.running, total.spend) == (1, 0, {"USD": 1.25 * UNIT})
    assert "Workflow of 1 · $1.25" in text_of(operator.get("/tasks"))
    text = text_of(operator.get(PAGE))
    assert "Total spend $1.25" in text and "Tasks 1 All ended Also 1 request answered by a message" in text
    assert "Cancels requested, all ended" in text and "Overshot by $0.25 , to $1.25" in text
    assert "still running" not in text_of(operator.get("/tasks/worker/boss"))
    assert [api(operator, API).json()[key] for key in ("total", "messages", "running")] == [2, 1, 0]


def test_a_budget_stops_what_a_bare_message_delegated_and_ignores_a_lone_one(operator):
    send(ev.delegated("boss", "part"), answer("boss"), ev.task("part"), ev.spend("part", "6"))
    send(ev.spend("lone", "9"), answer("lone"))
    catch_up()
    past = budget_preview.preview(Terms(5 * UNIT))
    assert (past.covered, past.cancels_now) == (1, 1)
    setting.save(COMMAND_LINE, "Cap", {"amount": "5"}, enforce=True)
    sweep()
    assert [attempt.task.a2a_id for attempt in Attempt.objects.all()] == ["part"]
    assert budgets.standings(pk_of("lone"), None) == []


@pytest.mark.parametrize(
    ("part", "total"),
    [
        ([ev.spend("part", "0")], "$0.0142"),
        ([ev.spend("part", "0", counter="run")], "$0.0142"),
        ([], "at least $0.0141"),
        ([ev.spend("part", "0"), ev.spend("part", model="home-made", tokens={"input": 9})], "at least $0.0141"),
        ([ev.spend("part", "0"), ev.status("part", "canceled")], "at least $0.0141"),
    ],
    ids=["free", "a running total of 0", "silent", "unpriced", "canceled"],
)
def test_every_place_gives_the_same_total(operator, part, total):
    Budget.objects.create(name="Passed", amount=UNIT // 100)
    Budget.objects.create(name="Roomy", amount=UNIT)
    Budget.objects.create(name="Slow", duration=MINUTE)
    send(ev.task("boss", at=ago(2)), ev.spend("boss", "0.01416"), ev.delegated("boss", "part"), ev.task("part"), *part)
    sweep()
    text = text_of(operator.get(PAGE))
    for words in (f"Total spend {total}", f"so far, to {total}", f"It spent {total}"):
        assert words in text
    assert f"Observing {total.capitalize()} of $1.00" in text
    assert f"Workflow of 2 · {total}" in " ".join(text_of(operator.get("/tasks")).replace("≥", "").split())


def test_a_workflow_whose_running_tasks_have_all_stalled_has_no_running_clock(operator):
    send(ev.task("boss", at=ago(90)), ev.delegated("boss", "part", at=ago(89)), ev.task("part", at=ago(89)))
    catch_up()
    send(ev.status("boss", "working"))
    text = text_of(operator.get(PAGE))
    assert "2 not ended (1 lost or stalled)" in text and "Open for" in text
    found = api(operator, API).json()
    assert (found["inDoubt"], [each["doubt"] for each in found["tasks"]]) == (1, [None, "stalled"])

    began = ago(90)
    send(ev.task("old", at=began), ev.delegated("old", "rest", at=began))
    send(ev.task("rest", at=began + timedelta(seconds=5)), ev.cancel_request("old"))
    catch_up()
    text = text_of(operator.get("/workflow?agent=worker&task=old"))
    assert "2 not ended (2 lost or stalled)" in text and "Ran for at least 5 s" in text


def test_the_confirmation_counts_a_delegate_that_was_never_heard_of(operator):
    send(ev.task("boss"), ev.delegated("boss", "ghost"))
    for url in ("/cancel", "/cancel/workflow"):
        assert "Delegated tasks that may be running 1" in text_of(operator.get(f"{url}?agent=worker&task=boss"))


def test_a_limited_reader_learns_nothing_of_other_agents_from_budgets_or_spend(client, db):
    send(ev.task("boss"), ev.spend("boss", "1"), ev.delegated("boss", "covert-1", to_agent="covert"))
    theirs = [ev.task("covert-1", type="covert-type", text="covert text"), ev.delegated("covert-1", "covert-ghost")]
    theirs += [ev.spend("covert-1", "77", model="covert-model"), ev.spend("covert-1", "77", at=ago(-90))]
    theirs += [ev.task("covert-2"), ev.spend("covert-2", "77"), ev.delegated("covert-2", "mine", to_agent="worker")]
    send(*theirs, agent="covert")
    send(ev.task("mine"), ev.spend("mine", "2"), ev.cancel_request("boss"))
    setting.save(COMMAND_LINE, "Any", {"amount": "5"}, enforce=True)
    setting.save(COMMAND_LINE, "covert cap", {"amount": "5", "agent": "covert"})
    sweep()
    client.force_login(people.add("vera", "viewer", ["worker"]).user)
    urls = [PAGE, API, "/workflow?agent=worker&task=mine", "/api/v1/workflow?agent=worker&taskId=mine", "/tasks"]
    urls += ["/budgets", "/budgets?name=Any", "/api/v1/budgets", "/api/v1/budgets/breaches", "/spend?range=all"]
    urls += ["/tasks/worker/mine", "/tasks?sort=spend"]
    for by in ("agent", "type", "model", "workflow", "task"):
        urls += [f"{path}?range=all&by={by}" for path in ("/spend/breakdown", "/api/v1/spend", "/api/v1/spend.csv")]
    headers = {"Authorization": f"Bearer {tokens.create_token('limited', 'viewer', ['worker'])}"}
    for url in urls:
        response = client.get(url, headers=headers if url.startswith("/api") else {})
        body = response.getvalue().decode()
        assert response.status_code == 200, url
        assert not re.findall(r'covert|[$,](?:77|15\d)\b|: "(?:77|15\d)"', body), url

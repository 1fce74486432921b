"""A state is never given with the warnings and checks of an earlier one."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from tasks.queries import graph
from tasks.rules.checks import CHECKS
from tasks.services import people, tokens
from tests.support import events as ev
from tests.support.recording import send


@pytest.fixture
def get(db, client):
    headers = {"Authorization": f"Bearer {tokens.create_token('reader', 'viewer')}"}
    return lambda path: json.loads(client.get(f"/api/v1/{path}", headers=headers).getvalue())


@pytest.fixture
def at_the_last_moment(monkeypatch):
    """Records events just before the reader reads its tasks."""
    read = graph.folded

    def arrange(*events):
        def record_first(pks):
            monkeypatch.setattr(graph, "folded", read)
            send(*events)
            return read(pks)

        monkeypatch.setattr(graph, "folded", record_first)

    return arrange


def report(_):
    call_command("report", stdout=(printed := StringIO()))
    return json.loads(printed.getvalue())["tasks"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    "read",
    [lambda get: get("tasks")["tasks"], lambda get: [get("tasks/worker/boss")], report],
    ids=["list", "one", "report"],
)
def test_a_task_canceled_during_the_read_comes_with_its_checks(get, at_the_last_moment, read):
    send(ev.task("boss", at=0), ev.task("helper", at=1), ev.delegated("boss", "helper", at=1))
    at_the_last_moment(ev.status("boss", "canceled", at=2))
    [boss] = [task for task in read(get) if task["taskId"] == "boss"]
    assert (boss["state"], boss["checks"], boss["settled"]) == ("canceled", ["delegate_still_running"], False)


def test_a_task_that_completes_on_canceled_work_during_the_read_is_not_called_safe(get, at_the_last_moment):
    send(ev.chunk("source", "draft", at=0), ev.status("source", "canceled", at=1), ev.task("user", at=2))
    at_the_last_moment(ev.consumed("user", "source", "draft", at=3), ev.status("user", "completed", at=4))
    assert get("safety?agent=worker&taskId=user")["safe"] is False


@pytest.mark.parametrize("address", ["/tasks/worker/boss", "/tasks", "/"])
def test_a_page_shows_a_task_canceled_during_the_read_with_its_checks(client, db, at_the_last_moment, address):
    client.force_login(people.add("viewer", "viewer").user)
    send(ev.task("boss", at=0), ev.task("helper", at=1), ev.delegated("boss", "helper", at=1))
    at_the_last_moment(ev.status("boss", "canceled", at=2))
    page = client.get(address).content.decode()
    assert f"{CHECKS['delegate_still_running'].title}</span>" in page
    assert 'id="settled"' not in page


def test_a_statement_gives_a_task_that_ends_during_the_read_with_the_figures_of_its_end(get, at_the_last_moment):
    send(ev.task("t", at=0), ev.cancel_request("t", at=1))
    at_the_last_moment(ev.status("t", "canceled", at=2))
    statement = get("statement?from=1970-01-01&to=9000-01-01")
    assert ([task["outcome"] for task in statement["tasks"]], statement["total"]["pendingTasks"]) == (["honored"], 0)

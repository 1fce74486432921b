"""Undo, resume and redo make agents do real work, so a script that repeats itself must send nothing more."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from tasks.models.access import AuditEntry, Token
from tasks.models.outbox import Attempt
from tests.actions import settling as story
from tests.actions.settling import A, U
from tests.actions.walk import Script
from tests.follow_ups.conftest import Desk


def prepare(path):
    """Returns the parameters that name what is to be undone, resumed or redone."""
    story.after(story.an_action, *[story.a_completed_resume] * (path == "redos"))()
    return {"undos": U | {"effect": story.effect()}, "resumes": U, "redos": A}[path]


each_kind = pytest.mark.parametrize("path", ["undos", "resumes", "redos"])
agent = Desk(None)


@each_kind
def test_what_is_sent_is_what_was_shown_and_is_sent_once(db, path):
    named, script = prepare(path), Script("operator")
    shown = script.get(path, **named).json()
    assert (shown["latest"], shown["obstacle"], shown["to"]) == (None, None, "worker")
    assert script.post(path, **named, note="Why", seen="other").status_code == 409

    def post():
        answer = script.post(path, **named, note="Why", seen=shown["seen"])
        return answer.status_code, answer.json()["repeat"], answer.json()["latest"]["stage"]

    assert post() == (202, False, "requested")
    assert json.loads(Attempt.objects.get().message).items() > shown["message"].items()
    agent.agent_starts("new")
    assert (post(), "under way" in script.get(path, **named).json()["obstacle"]) == ((202, True, "started"), True)
    agent.agent_ends("new")
    assert (post(), Attempt.objects.count()) == ((202, True, "completed"), 1)
    assert script.get(path, **named).json()["latest"]["task"] == {"agent": "worker", "taskId": "new"}


@each_kind
@pytest.mark.parametrize("result", ["refused", "no_answer"])
def test_another_try_must_be_asked_for(db, path, result):
    named, script = prepare(path), Script("operator")
    script.post(path, **named, note="At 10:00")
    agent.agent_fails(result)
    assert script.post(path, **named, note="At 10:01").json()["repeat"] is True
    other = Script("admin")
    Token.objects.filter(role="admin").update(name="kim")
    assert "new requestId" in other.post(path, **named, note="Me too").json()["error"]
    assert not Attempt.objects.filter(open=True).exists()

    assert script.post(path, **named, note="Again", requestId="2").json()["repeat"] is False
    agent.agent_fails(result)
    assert script.post(path, **named, note="Again", requestId="2").json()["repeat"] is True
    assert not Attempt.objects.filter(open=True).exists()


def test_a_resume_carries_the_artifacts_that_are_named(db):
    named, script = prepare("resumes"), Script("operator")
    [listed] = script.get("resumes", **named).json()["artifacts"]
    assert (listed["artifactId"], listed["suggested"]) == ("one", True)
    assert script.post("resumes", **named, note="Why", artifacts=["one", "two"]).status_code == 409
    assert script.post("resumes", **named, note="Why", artifacts=["one"]).status_code == 202
    assert story.DRAFT in Attempt.objects.get().message


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    "name", ["undo", "resume", "redo", "review", "review all", "accept all effects", "name a compensating action"]
)
def test_of_calls_that_arrive_at_once_one_acts(name):
    action = next(action for action in story.ACTIONS if action.name == name)
    action.prepare()
    script, start, entries = Script("admin"), Barrier(3, timeout=60), AuditEntry.objects.count()

    def call(_):
        start.wait()
        try:
            return action.by_api(script).json().get("repeat")
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        repeats = list(pool.map(call, range(3)))
    assert (repeats.count(False), repeats.count(True), AuditEntry.objects.count()) == (1, 2, entries + 1)

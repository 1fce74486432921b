"""Removing an agent deletes it, or retires it if it has tasks."""

import pytest
from django.core.management import call_command

from tasks.alerts import incidents
from tasks.models.access import Token
from tasks.models.agents import Agent
from tasks.models.alerts import Alert, Limit
from tasks.models.health import Heard
from tasks.models.log import EventRow
from tasks.models.outbox import Attempt
from tasks.rules.access import COMMAND_LINE, Principal
from tasks.rules.refusals import Refused
from tasks.services import agents, compensations, credentials, dispatch, exports, tokens
from tasks.services.agent_lifecycle import remove, rename
from tasks.services.imports import import_file
from tests.actions.walk import Browser, Script
from tests.support import events as ev
from tests.support.recording import report, send

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def token():
    """Of an agent that has long been silent."""
    sealed = credentials.encrypt(credentials.Bearer("s3cret"))
    saved = agents.add(COMMAND_LINE, "worker", url="http://127.0.0.1:9", watch=True, credentials=sealed)
    Heard.objects.create(agent=saved.agent, source="reporter", at=0)
    Limit.objects.create(silence=1)
    return saved.token


def test_an_agent_without_tasks_is_deleted_and_its_names_are_free(token):
    send({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]}})
    incidents.scan()
    assert (Alert.objects.count(), EventRow.objects.count()) == (1, 1)
    rename(COMMAND_LINE, "worker", "writer")
    assert remove(COMMAND_LINE, "writer") == (False, False)
    assert (Agent.objects.count(), Alert.objects.count(), EventRow.objects.count()) == (0, 0, 0)
    assert agents.add(COMMAND_LINE, "worker").created
    assert tokens.principal_of_token(token) is None


def test_an_agent_with_tasks_is_retired_and_sent_nothing_more(token):
    shared = tokens.create_token("shared", "ingest", ["worker", "other"])
    viewer = tokens.create_token("viewer", "viewer", ["worker"])
    send(ev.task("t"))
    assert Script("operator").post("cancels", agent="worker", taskId="t", reason="Stop").status_code == 202
    before = report()
    assert remove(COMMAND_LINE, "worker") == (True, False)

    agent = Agent.objects.get()
    assert (agent.retired, agent.url, agent.credentials, agent.watch) == (True, "", "", False)
    assert tokens.principal_of_token(token) is None
    assert [tokens.principal_of_token(each).agents for each in (shared, viewer)] == [{"other"}, {"worker"}]
    assert report() == before
    assert dispatch.claim("sender", {}, 10) == []
    assert (Attempt.objects.get().open, Attempt.objects.get().delivered) == (False, False)
    incidents.scan()
    assert not Alert.objects.exists()
    assert b"Retired" in Browser("viewer").client.get("/agents").content


def test_it_is_not_removed_if_a_task_came_since_the_confirmation_was_shown(token):
    send(ev.task("t"))
    with pytest.raises(Refused, match="would now be retired"):
        remove(COMMAND_LINE, "worker", seen="delete")
    assert tokens.principal_of_token(token) and Agent.objects.get().url


def test_adding_it_again_brings_it_back(token):
    send(ev.task("t"))
    remove(COMMAND_LINE, "worker")
    with pytest.raises(Refused, match="retired"):
        agents.change(COMMAND_LINE, "worker", url="http://127.0.0.1:9")
    assert tokens.principal_of_token(agents.add(COMMAND_LINE, "worker").token).agents == {"worker"}
    assert (Agent.objects.get().retired, list(report())) == (False, [("worker", "t")])
    assert tokens.principal_of_token(token) is None


def test_it_stays_retired_through_an_export(token):
    send(ev.task("t"))
    remove(COMMAND_LINE, "worker")
    exported = list(exports.lines())
    call_command("flush", interactive=False)
    assert import_file(COMMAND_LINE, "file", exported, None, print, trusted=True).added == 1
    assert Agent.objects.get().retired


def test_an_unknown_agent_and_one_outside_the_scope_are_refused_alike(token):
    for principal, name in ((COMMAND_LINE, "nobody"), (Principal("kim", "admin", frozenset(["other"])), "worker")):
        with pytest.raises(Refused, match=f"No agent is named '{name}'"):
            remove(principal, name)
    assert Token.objects.get().ends_at is None


@pytest.mark.parametrize("of_agent", ["", "other"])
def test_a_limited_administrator_cannot_remove_the_agent_that_undoes_the_effects_of_others(token, of_agent):
    agents.add(COMMAND_LINE, "other")
    compensations.set_action(COMMAND_LINE, "email", of_agent, "worker", "Recall it")
    limited = Principal("kim", "admin", frozenset(["worker"]))
    with pytest.raises(Refused, match="outside your access"):
        remove(limited, "worker")
    assert tokens.principal_of_token(token)
    assert compensations.remove_action(COMMAND_LINE, "email", of_agent)

    compensations.set_action(COMMAND_LINE, "email", "worker", "worker", "Recall it")
    assert remove(limited, "worker") == (False, False)

"""Stray spaces are trimmed, and names that are nearly the same are pointed out."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tasks.models.access import Token
from tasks.models.agents import Agent
from tasks.models.policies import Policy
from tasks.rules.lookalikes import lookalikes
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def notes(*arguments):
    call_command(*arguments, stdout=StringIO(), stderr=(said := StringIO()))
    return said.getvalue()


@pytest.mark.parametrize("other", ["my-bot ", "My-Bot", "my_bot", "my\u00a0bot", "my-bot\u200b", "\uff4dy-bot"])
def test_what_looks_alike(other):
    assert lookalikes(["my-bot", other, "my-bot2"]) == {"my-bot": [other], other: ["my-bot"]}


def test_typed_names_are_trimmed_unless_an_agent_really_has_the_spaces():
    send(ev.task("t"), agent="odd ")
    notes("agent", "add", " writer ", "--model", "gpt-4o ")
    notes("agent", "add", "odd ", "--model", "m")
    notes("agent", "rename", "writer ", " author ")
    assert dict(Agent.objects.values_list("name", "model")) == {"author": "gpt-4o", "odd ": "m"}
    notes("token", "add", "script ", "--role", "viewer", "--agent", "author ", "--agent", "odd ")
    assert Token.objects.get(name="script").agents == ["author", "odd "]
    notes("policy", "set", "invoice ", "keep")
    notes("policy", "set", "odd ", "keep")
    assert {policy.task_type for policy in Policy.objects.all()} == {"invoice", "odd "}


def test_a_policy_that_applies_to_nothing_says_so(signed_in):
    send(ev.task("t"))
    note = "No task has this type so far. Did you mean 'worker'?"
    assert note in notes("policy", "set", "Worker", "keep")
    assert notes("policy", "set", "worker", "keep") == ""
    assert text_of(signed_in("viewer").get("/policies")).count(note) == 1


def test_near_names_are_pointed_out_to_those_who_may_see_both(signed_in):
    send(ev.task("t"), ev.task("whole"))
    send(ev.status("t", "canceled"), agent="Worker ")
    send({"consumed": {"taskId": "d", "from": {"agent": "WORKER", "taskId": "whole", "artifactId": "a"}}}, agent="next")
    viewer, limited = signed_in("viewer"), signed_in("viewer", ["worker"])
    for url, words in {
        "/agents": "Similar name",
        "/agents/show?agent=worker": "nearly the same as",
        "/tasks/worker/t": "may be split in two",
    }.items():
        assert words in text_of(viewer.get(url))
        assert "Worker " not in limited.get(url).text
    assert "a task of the same id" in text_of(viewer.get("/tasks/next/d"))
    assert "a task of the same id" not in text_of(viewer.get("/tasks/worker/whole"))
    assert notes("agent", "list").count("nearly the same name") == 1
    assert "nearly the same name as 'Worker ', 'worker'" in notes("agent", "add", "WORKER")


def test_a_mistyped_agent_is_not_passed_as_clean():
    send({"effect": {"taskId": "t", "kind": "mail"}})
    with pytest.raises(CommandError, match=r"No agent is named 'wroker'\. Did you mean 'worker'\?"):
        notes("audit", "--agent", "worker", "--agent", "wroker")
    assert "Did you mean 'worker'?" in notes("report", "--agent", "wroker")
    assert "Did you mean 'worker'?" in notes("token", "add", "x", "--role", "viewer", "--agent", "wroker")
    notes("agent", "rename", "worker", "mailer")
    with pytest.raises(CommandError, match="1 open check"):
        notes("audit", "--agent", "worker ")
    notes("agent", "add", "idle")
    assert "has no tasks" in notes("audit", "--agent", "idle")

"""Verdicts, acknowledgements, and when a task is settled."""

import io

import pytest
from django.core.management import CommandError, call_command

from tasks.rules.refusals import Refused
from tests.support import events as ev
from tests.support.recording import send, task


def standings(ids="abc"):
    return [task(id)["warnings"][0]["review"] for id in ids]


def test_a_safe_dependent_does_not_clear_those_below_it(story, decide):
    decide("a", "review", "safe")
    assert standings() == ["safe", "open", "open"]


def test_a_safe_artifact_clears_what_rested_only_on_it(story, decide):
    send(ev.task("both", references=["a", "c"], at=8), ev.chunk("c", "x", at=8))
    decide("u", "artifact-safe", "safe", "one")
    send(ev.task("new", references=["a"], at=20))
    assert standings(["a", "b", "c", "both", "new"]) == ["cleared", "cleared", "open", "open", "cleared"]
    send(ev.chunk("u", "one", "other text", last=True, at=30))
    assert standings(["a", "b", "new"]) == ["open"] * 3


def test_stronger_evidence_reopens(story, decide):
    for id in "abc":
        decide(id, "review", "safe")
    send(ev.consumed("c", "u", "one", at=10), ev.spend("b", "1", at=10))
    assert standings() == ["safe", "safe", "reopened"]
    decide("u", "artifact-policy", "discard", "one")
    assert standings() == ["reopened"] * 3
    decide("a", "review", "safe")
    assert standings("a") == ["safe"]


def test_settled_when_nothing_is_open(story, decide):
    decide("u", "task-policy", "keep")
    decide("a", "review", "safe")
    decide("b", "review", "discarded")
    decide("c", "review", "redo")
    assert (task("u")["settled"], task("a")["settled"]) == (False, None)
    decide("c", "review", "safe")
    assert task("u")["settled"] is True
    send(ev.spend("u", "1", at=30))
    assert task("u")["settled"] is False
    decide("u", "acknowledge", "acknowledged", "active_after_cancel")
    assert (task("u")["settled"], task("u")["checks"]) == (True, ["active_after_cancel"])
    send(ev.spend("u", "1", at=31))
    assert task("u")["openChecks"] == ["active_after_cancel"]


def test_an_acknowledgement_does_not_pass_to_another_delegate(db, decide):
    send(ev.task("first"), ev.delegated("p", "first"), ev.status("p", "canceled"))
    decide("p", "acknowledge", "acknowledged", "delegate_still_running")
    assert task("p")["openChecks"] == []
    send(ev.status("first", "completed"), ev.task("second"), ev.delegated("p", "second"))
    assert task("p")["openChecks"] == ["delegate_still_running"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("c", "task-policy", "keep"), "Only a canceled task has a policy, and this one is working."),
        (("u", "task-policy", "burn"), "That is not a choice for the task's policy."),
        (("u", "artifact-safe", "safe", "four"), "The task has no such artifact."),
        (("u", "acknowledge", "acknowledged", "cancel_overdue"), "That check does not fail on this task any more."),
        (("u", "acknowledge", "acknowledged", "no_policy"), "“No policy” cannot be acknowledged."),
    ],
)
def test_an_invalid_decision_is_refused_with_its_cause(story, decide, arguments, cause):
    with pytest.raises(Refused, match=cause):
        decide(*arguments)


def test_audit_fails_while_a_check_is_open(story, decide):
    send(ev.effect("x\n::error", "mail"))
    out = io.StringIO()
    with pytest.raises(CommandError, match="2 open checks"):
        call_command("audit", stdout=out, stderr=io.StringIO())
    assert out.getvalue().splitlines() == [
        "worker/u: no_policy: It left artifacts, and its type “translation” has no policy.",
        "worker/x\\n::error: effect_without_key: No key: mail.",
    ]
    decide("u", "task-policy", "keep")
    call_command("audit", "--ignore", "effect_without_key", stderr=io.StringIO())

"""A task whose events are not being applied cannot show what was asked for, nor what its end calls for."""

import pytest

from tasks.models.log import TaskRow
from tasks.models.outbox import Attempt
from tasks.rules import fold
from tasks.rules.access import COMMAND_LINE
from tasks.rules.policy import type_policy
from tasks.services import cancels, erasure, exports, policies
from tasks.services.rebuild import rebuild
from tests.agents.steps import register
from tests.rules.test_set_aside import failing, is_bad, retry  # noqa: F401
from tests.support import events as ev
from tests.support.recording import send, task


@pytest.mark.parametrize("earlier", [[], [ev.spend("bad", "1")]])
def test_no_work_is_asked_for_that_could_not_be_remembered(desk, failing, monkeypatch, earlier):  # noqa: F811
    send(ev.task("bad", text="Mail it"), ev.status("bad", "canceled"))
    failing(fold, "apply", is_bad)
    send(*earlier)
    assert "set aside" in desk.refusal(desk.open("/resume", "bad")())
    assert not Attempt.objects.exists()
    monkeypatch.undo()
    retry()
    assert desk.do("/resume", "bad")["referenceTaskIds"] == ["bad"]


@pytest.mark.parametrize("mend", [retry, rebuild])
@pytest.mark.parametrize(("end", "outcome"), [("completed", "too_late"), ("canceled", "honored")])
def test_an_end_that_is_applied_late_is_judged_like_any_other(desk, failing, monkeypatch, mend, end, outcome):  # noqa: F811
    register("http://127.0.0.1:1")
    send(ev.task("bad"))
    policies.set_policy(COMMAND_LINE, "worker", "discard")
    cancels.request_cancel(COMMAND_LINE, "worker", "bad", "Runaway")
    failing(fold, "apply", is_bad)
    send(ev.status("bad", end))
    monkeypatch.undo()
    mend()
    assert task("bad")["cancel"]["outcome"] == outcome
    assert desk.view("bad").task.never_asked
    assert (type_policy(desk.view("bad").task) is not None) == (end == "canceled")


def test_an_erased_task_whose_state_is_damaged_stays_erased(desk, failing):  # noqa: F811
    send(ev.task("bad", text="Zanzibar"))
    erasure.erase(COMMAND_LINE, "worker", "bad", "Asked for")
    TaskRow.objects.update(folded=b"{damaged")
    send(ev.task("bad", "canceled", text="Zanzibar"))
    assert b"Zanzibar" not in b"".join(exports.lines())

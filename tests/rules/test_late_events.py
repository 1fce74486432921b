"""An event that is timed before others makes its task fold again, which loses and doubles nothing."""

import hashlib
from datetime import UTC, datetime, timedelta

import pytest

from tasks.models.derived import Checkpoint
from tasks.models.policies import Policy
from tests.support import events as ev
from tests.support.recording import send, task, usd

pytestmark = pytest.mark.django_db


def test_late_events_between_two_checkpoints():
    send(*[ev.spend("t", "1", at=n) for n in range(300)])
    send(ev.spend("t", "1", at=280.5))
    send(*[ev.spend("t", "1", at=n) for n in range(300, 320)])
    send(ev.spend("t", "1", at=310.5))
    assert usd("t")["total"] == "322"
    assert Checkpoint.objects.count() == 1


def test_a_policy_taken_by_a_task_whose_clock_is_ahead():
    Policy.objects.create(task_type="worker", policy="bill", by="operator", at=0)
    at = datetime.now(UTC) + timedelta(hours=1)
    send(
        ev.task("t", references=["u"], at=at),
        ev.spend("t", "1", at=at),
        ev.effect("t", key="k", at=at),
        ev.chunk("t", "x", "a", last=True, at=at),
        ev.status("t", "canceled", at=at),
    )
    found = task("t")
    assert found["spend"][0]["billable"] == "1"
    assert found["artifacts"][0]["sha256"] == hashlib.sha256(b"a").hexdigest()
    assert found["references"] == [{"agent": None, "taskId": "u"}]
    assert "effect_repeated" not in found["checks"]

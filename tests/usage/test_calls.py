"""Model calls that are reported as they begin and end: their charges, their estimates, and what overlaps them."""

from decimal import Decimal

import pytest

from tasks.models.log import TaskRow
from tasks.queries import calls as call_rows
from tasks.queries.tasks import task_named
from tests.support import events as ev
from tests.support.recording import send, task, time_at, usd

pytestmark = pytest.mark.django_db

USED = {"input": 2000, "output": 500}  # 0.01 USD at gpt-4o's 2.50 and 10 for a million


def begin(id, at, model="gpt-4o", **fields):
    return ev.call("t", id, "inFlight", at=at, since=at, model=model, size={"input": 8400}, **fields)


def tell(id, state, since, at, output=None, model="gpt-4o", **fields):
    size = {"input": 8400} | ({} if output is None else {"output": output})
    return ev.call("t", id, state, at=at, since=since, model=model, size=size, **fields)


def finish(id, since, at, tokens=USED, **fields):
    return tell(id, "finished", since, at, 2100, tokens=tokens, **fields)


def rows():
    view = task_named(None, "worker", "t")
    return call_rows.of_task(view.pk, view.task)


def estimate(kind):
    [found] = task("t")["estimate"]
    return Decimal(found[kind])


def test_a_cancel_that_aborts_a_call():
    send(
        ev.status("t", "working", at=0),
        begin("a", 1),
        finish("a", 1, 3),
        begin("b", 4),
        tell("b", "inFlight", 4, 8, 840),
    )
    assert task("t")["calls"] == {"finished": 1, "inFlight": 1, "aborted": 0}
    assert (task("t")["atLeast"], estimate("inFlight")) == (True, Decimal("0.007"))

    send(ev.cancel_request("t", at=9), ev.status("t", "canceled", at=10), tell("b", "aborted", 4, 10.005, 1260))
    found = task("t")
    assert found["calls"] == {"finished": 1, "inFlight": 0, "aborted": 1}
    assert usd("t") == {"total": "0.01", "before": "0.01", "window": "0", "after": "0", "uncertain": "0"}
    assert found["estimate"] == [
        {"currency": "USD", "aborted": "0.008", "withoutUsage": "0", "inFlight": "0", "window": "0.0005"}
    ]
    assert (found["atLeast"], found["spend"][0]["windowReported"], found["checks"]) == (True, False, [])
    assert found["tokens"] == USED | {"unpriced": 0}
    assert [(call.state, call.since, call.at) for call in rows()] == [
        ("finished", time_at(1), time_at(3)),
        ("aborted", time_at(4), time_at(10.005)),
    ]

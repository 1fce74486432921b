import pytest

from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send, usd

PAGE = "/tasks/worker/boss"


@pytest.fixture(autouse=True)
def canceled(db):
    """A diamond: two delegates share a third."""
    send(
        *(ev.task(name, at=0) for name in ("boss", "left", "right")),
        ev.task("deep", agent="helper", at=0),
        *(ev.delegated("boss", name, at=1) for name in ("left", "right")),
        *(ev.delegated(name, "deep", at=2) for name in ("left", "right")),
        ev.spend("left", "5", at=5),
        ev.cancel_request("boss", at=10),
        ev.spend("boss", "0.25", at=11),
        ev.status("boss", "canceled", at=12),
    )


def test_it_stands_beside_the_tasks_own_and_counts_each_delegate_once(operator):
    send(ev.spend("left", "1", at=10), ev.spend("deep", "2", agent="helper", at=60))
    expected = "Spend in the window $0.25 Delegates since the request $3.00 1 reported no spend at all."
    assert expected in text_of(operator.get(PAGE)) and expected in text_of(operator.get(f"{PAGE}?tab=events"))
    assert usd("boss")["total"] == "0.25"


def test_a_charge_that_spans_the_request_makes_a_range(operator):
    send(ev.spend("left", "1", at=11), ev.spend("right", "2", since=ev.stamp(8), at=12))
    assert "since the request at least $1.00, at most $3.00" in text_of(operator.get(PAGE))


def test_unreported_is_not_zero(operator):
    send(ev.delegated("boss", "ghost", at=3))
    text = text_of(operator.get(PAGE))
    assert "request none reported 2 reported no spend at all. Leaves out 1 never heard of." in text


def test_currencies_and_unpriced_tokens_are_kept_apart(operator):
    tokens = ev.spend("right", model="no-such-model", tokens={"input": 5, "output": 2}, at=13)
    send(ev.spend("left", "1", at=11), ev.spend("left", "2", currency="EUR", at=12), tokens)
    assert "since the request 2.00 EUR + $1.00 + 7 unpriced tokens" in text_of(operator.get(PAGE))


def test_spend_outside_the_scope_is_left_out_and_said_to_be(sign_in):
    send(ev.spend("right", "1", at=11), ev.spend("deep", "2", agent="helper", at=60))
    assert "request $1.00 Leaves out 1 outside your access." in text_of(sign_in("viewer", ["worker"]).get(PAGE))

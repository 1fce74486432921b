import pytest

from tasks.derived import derive
from tasks.queries.decisions import question
from tasks.queries.tasks import get_task
from tasks.rules.access import Principal
from tasks.services import decisions
from tests.support import events as ev
from tests.support.recording import send

OPERATOR = Principal("operator", "operator")


@pytest.fixture
def story(db):
    """`u` is canceled: `one` and `two` whole, `three` cut. `a` declared `one`, `b` is on `a`, `c` referenced `u`."""
    send(
        ev.task("u", type="translation", at=0),
        ev.spend("u", "1", at=1),
        ev.chunk("u", "one", last=True, at=2),
        ev.spend("u", "2", at=3),
        ev.chunk("u", "two", last=True, at=3),
        ev.chunk("u", "three", at=4),
        ev.spend("u", "4", at=5),
        ev.consumed("a", "u", "one", at=5),
        ev.status("a", "completed", at=6),
        ev.task("b", references=["a"], at=7),
        ev.task("c", references=["u"], at=7),
        ev.cancel_request("u", at=8),
        ev.status("u", "canceled", at=9),
    )
    derive.catch_up()


@pytest.fixture
def decide():
    def decide(task_id, kind, value, subject=""):
        derive.catch_up()
        view = get_task("worker", task_id, None)
        subject = view.warnings[0].subject if kind == "review" else subject
        seen = question(view, kind, subject).seen
        decisions.decide_many(OPERATOR, [decisions.Answer(view.pk, kind, subject, seen, value)], "Checked")

    return decide

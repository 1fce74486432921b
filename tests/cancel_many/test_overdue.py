import pytest

from tasks.models.access import AuditEntry
from tasks.queries import cancels
from tasks.queries import tracking as tracking_queries
from tests.cancel_many.forms import opened, pk
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send, task

PAGE, ABOUT = "/tasks/worker/slow", "?agent=worker&task=slow"
REMEDIES = "Send again Ask the agent now Stop tracking"


@pytest.fixture(autouse=True)
def overdue(db):
    send(ev.task("slow", at=0), ev.cancel_request("slow", at=1))


def test_only_an_overdue_cancel_offers_the_remedies_and_only_to_an_operator(sign_in):
    operator = sign_in()
    send(ev.task("fresh"), ev.cancel_request("fresh"))
    assert REMEDIES in text_of(operator.get(PAGE))
    assert REMEDIES not in text_of(operator.get("/tasks/worker/fresh"))
    together = opened(operator, "/cancel/matching")().url
    assert text_of(operator.get(together)).count(REMEDIES) == 1
    viewer = sign_in("viewer")
    assert REMEDIES not in text_of(viewer.get(PAGE)) + text_of(viewer.get(together))


def test_each_remedy_is_done_and_audited_and_none_ends_the_task(operator):
    operator.post(f"/cancel/ask{ABOUT}")
    assert tracking_queries.status(pk("slow")).asking and "Asking the agent now." in text_of(operator.get(PAGE))
    assert operator.post(f"/cancel/stop-tracking{ABOUT}").status_code == 400
    operator.post(f"/cancel/stop-tracking{ABOUT}", {"reason": "The agent is gone"})
    assert tracking_queries.status(pk("slow")).stopped
    assert "“The agent is gone”. The task is not known to have ended." in text_of(operator.get(PAGE))
    operator.post(f"/cancel/resume-tracking{ABOUT}")
    assert not tracking_queries.status(pk("slow")).stopped
    opened(operator, f"/cancel{ABOUT}")()
    assert len(cancels.attempts(pk("slow"))) == 1
    assert (task("slow")["state"], task("slow")["cancel"]["outcome"]) == ("working", "pending")
    actions = AuditEntry.objects.order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["task.ask", "tracking.stop", "tracking.resume", "cancel.request"]


def test_a_task_that_has_ended_meanwhile_is_left_alone(operator):
    send(ev.status("slow", "completed"))
    assert operator.post(f"/cancel/stop-tracking{ABOUT}", {"reason": "Gone"}).status_code == 409
    assert not AuditEntry.objects.exists()

from datetime import UTC, datetime, timedelta

from tasks.derived.derive import catch_up
from tasks.eventlog.record import Batch, own_event, record
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send


def test_lost_and_stalled_tasks_say_so(operator):
    send(ev.task("gone"), ev.task("waits", "input-required", at=datetime.now(UTC) - timedelta(minutes=75)))
    record(Batch([own_event("worker", "gone", {"taskNotFound": {}})]))
    catch_up()
    overview = text_of(operator.get("/"))
    assert "Lost Do the work working" in overview
    assert "Stalled Do the work input-required" in overview
    assert overview.count("1 lost or stalled") == 2
    assert "The agent did not know this task" in text_of(operator.get("/tasks/worker/gone"))
    assert "It began to wait for input" in text_of(operator.get("/tasks/worker/waits"))

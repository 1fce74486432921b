import re
from datetime import UTC, datetime, timedelta

from dashboard.links import about
from tasks.derived.derive import catch_up
from tasks.eventlog.record import Batch, own_event, record
from tasks.queries.urgent import now_urgent
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, tracking
from tests.files.importing import ingest, lines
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


def lose(*task_ids):
    record(Batch([own_event("worker", task_id, {"taskNotFound": {}}) for task_id in task_ids]))
    catch_up()


def test_a_lost_task_is_not_spreading_now(operator):
    send(ev.task("top", at=0), ev.chunk("top", "a", append=True, at=1), ev.delegated("top", "below", at=1))
    send(ev.task("below", at=1), ev.task("user", references=["top"], at=2), ev.status("top", "canceled", at=3))
    send(ev.task("asked", at=0), ev.cancel_request("asked", at=1))
    catch_up()
    assert [group.reason for group in now_urgent(None)] == ["delegates", "spreading"]
    lose("below", "user", "asked")
    assert now_urgent(None) == []
    assert "Task lost in the window" in text_of(operator.get("/"))


def test_a_bare_message_offers_no_cancel_and_is_no_task_in_the_api(operator):
    agents.save("worker", url="http://127.0.0.1:9")
    answer = ev.event("message", {"taskId": "m", "messageId": "1", "role": "ROLE_AGENT", "parts": []})
    ingest(lines(ev.spend("m", "0.25"), answer))
    page = text_of(operator.get("/tasks/worker/m"))
    assert "This is not a task" in page and "$0.25" in page and "Cancel task" not in page
    for address, status in ((about("cancel", "worker", "m"), 409), ("/api/v1/tasks/worker/m", 404)):
        refusal = operator.get(address)
        assert (refusal.status_code, b"answered by a message" in refusal.content) == (status, True)


def test_no_clock_runs_for_a_task_that_is_no_longer_tracked(operator):
    def clocks():
        catch_up()
        pages = [operator.get(url).content.decode() for url in ("/", "/tasks", "/tasks/worker/t")]
        return [bool(re.search(r'<time[^>]*"clock"|> ?[^<]* so far<', page)) for page in pages]

    send(ev.task("t", at=0), ev.cancel_request("t", at=1))
    assert clocks() == [True] * 3
    tracking.stop_tracking(COMMAND_LINE, "worker", "t", "gone")
    assert clocks() == [False] * 3
    assert "No task is waiting on a cancel" in text_of(operator.get("/"))
    tracking.resume_tracking(COMMAND_LINE, "worker", "t")
    assert clocks() == [True] * 3

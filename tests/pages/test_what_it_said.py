"""What a task said in status messages is output, and pages word it so."""

import pytest

from dashboard.messages import data_parts
from tasks.alerts import incidents
from tasks.derived.derive import catch_up
from tasks.models.alerts import Alert
from tasks.queries.tasks import get_task
from tasks.services import agents
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db

CALL = {"data": {"id": "c1", "name": "lookup", "args": {"q": "<b>Q3</b>"}}, "metadata": {"adk_type": "function_call"}}
RESULT = {
    "data": {"id": "c1", "name": "lookup", "response": {"rows": [1, 2]}},
    "metadata": {"adk_type": "function_response"},
}


def delegate(*output):
    send(ev.task("parent", at=0), ev.task("child", at=1), ev.delegated("parent", "child", at=1), *output)


def cancel():
    send(ev.cancel_request("child", at=5), ev.status("child", "canceled", at=7), ev.status("parent", "completed", at=8))
    catch_up()


def test_a_canceled_task_shows_what_it_said_once_and_not_as_an_artifact(operator):
    delegate(ev.said("child", "Revenue is up.", CALL, at=2), ev.said("child", RESULT, at=6))
    cancel()
    page = operator.get("/tasks/worker/child")
    text = text_of(page)
    assert "It reported no artifacts. What it said survives." in text
    assert text.count("Revenue is up.") == 1
    assert "Revenue is up. Called lookup q: <b>Q3</b>" in text and "<b>" not in page.text
    assert "Result of lookup rows: [1, 2] 2026-03-02 10:00:06 UTC in the window" in text
    assert "Artifacts 0" in text


def test_tool_calls_are_readable_among_the_messages(operator):
    delegate(ev.said("child", CALL, at=2), ev.said("child", {"data": {"total": 3}}, at=3))
    text = text_of(operator.get("/tasks/worker/child?tab=messages"))
    assert "Called lookup q: <b>Q3</b>" in text and "Data total: 3" in text and "No text" not in text


@pytest.mark.parametrize("data", ['{"args":{"q":"cut sho', "[1]", '{"name":5}', '"text"', "{}", "[" * 5000])
def test_data_that_is_no_call_is_still_shown(data):
    [part], shortened = data_parts(data, tool_call=True)
    assert (part.verb, part.tool, shortened) == ("Tool use", "", len(data) > 4000)
    assert part.text


def test_the_parent_is_told_what_was_within_its_reach(operator):
    delegate(ev.said("child", "Revenue is up.", at=2))
    send(ev.task("reader", references=["child"], at=3))
    cancel()
    text = text_of(operator.get("/tasks/worker/parent"))
    assert "It delegated to that task, whose output was within its reach." in text
    assert "Within reach What it said May be incomplete as they are now Evidence Delegation" in text
    edge = "_".join(str(get_task("worker", id, None).pk) for id in ("child", "reader"))
    panel = text_of(operator.get(f"/lineage?agent=worker&task=child&edge={edge}"))
    assert "What it said May be incomplete Its last message by then: 2026-03-02 10:00:02 UTC. Revenue is up." in panel


def test_a_parent_that_got_nothing_went_on_without_on_every_page(operator):
    delegate()
    cancel()
    for address in ("/tasks/worker/parent", "/tasks", "/", "/review", "/lineage?agent=worker&task=parent"):
        text = text_of(operator.get(address)).replace("May have used, or went on without", "")
        assert "Went on without" in text and "May have used" not in text, address
        assert "What it could read" not in text, address
    assert "1 other task may have gone on without it" in text_of(operator.get("/tasks/worker/child"))


def test_the_alert_does_not_speak_of_output_that_there_never_was():
    send(ev.task("parent"), ev.delegated("parent", "child"), ev.status("child", "canceled"))
    catch_up()
    incidents.scan()
    assert "1 task may have gone on without it" in Alert.objects.get().text


def test_the_confirmation_says_that_what_it_said_survives(operator):
    agents.save("worker", url="http://127.0.0.1:9")
    delegate()
    assert "status messages" not in text_of(operator.get("/cancel?agent=worker&task=child"))
    send(ev.said("child", "Revenue is up.", at=2))
    assert "What it has said in status messages survives" in text_of(operator.get("/cancel?agent=worker&task=child"))

"""An artifact that may lack chunks, or that is an earlier task's cut one, passes for neither whole nor safe."""

import pytest

from tasks.eventlog.record import decide
from tasks.queries import safety
from tasks.queries.tasks import get_task
from tasks.rules.access import COMMAND_LINE
from tasks.rules.events import Decision
from tasks.rules.policy import TASK_POLICY
from tasks.services import decisions
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import report, send, task

pytestmark = pytest.mark.django_db
BREAKS = {"closed": ev.stream_closed("t"), "gap": ev.event("gap", {"taskId": "t", "events": 2})}


def snapshot(task_id, state, **texts):
    artifacts = [{"artifactId": id, "parts": [{"text": text}]} for id, text in texts.items()]
    return ev.event("task", {"id": task_id, "contextId": "c1", "status": state, "artifacts": artifacts})


def reasons(task_id, artifact_id):
    report()
    pk = get_task("worker", task_id, None).pk
    return {reason.code for reason in safety.answers([pk], None, lambda pks: [], artifact_id)[pk].reasons}


def begin():
    send(ev.task("t"), ev.chunk("t", "done", "0", last=True), ev.chunk("t", "a", "1"))
    send(ev.chunk("t", "a", "2", append=True))


def shown(client, task_id="t", artifact_id="a"):
    return text_of(client.get(f"/artifact?agent=worker&task={task_id}&artifact={artifact_id}"))


@pytest.mark.parametrize("how", BREAKS)
@pytest.mark.parametrize(("end", "last_chunk"), [("canceled", True), ("completed", True), ("completed", False)])
def test_a_hole_is_unverified_until_the_final_snapshot(operator, how, end, last_chunk):
    begin()
    send(BREAKS[how], *[ev.chunk("t", "a", "5", append=True, last=True)] * last_chunk, ev.status("t", end))
    decide("worker", "t", Decision(TASK_POLICY, value="keep"))
    assert [artifact["unverified"] for artifact in task("t")["artifacts"]] == [False, True]
    assert "unverified" in reasons("t", "a") & reasons("t", None) - reasons("t", "done")
    assert "Unverified" in shown(operator) and "Whole" not in shown(operator)

    send(snapshot("t", end, done="00", a="12345"), source="poll")
    found = [(each["status"], each["bytes"], each["unverified"]) for each in task("t")["artifacts"]]
    assert found == [("whole", 1, False), ("whole", 5, False)]
    assert "unverified" not in reasons("t", None)


def test_a_snapshot_of_a_running_task_does_not_settle_a_hole():
    begin()
    send(BREAKS["closed"], ev.chunk("t", "a", "5", append=True, last=True))
    send(snapshot("t", "working", a="1234"), source="poll")
    assert task("t")["artifacts"][1]["unverified"]


def test_no_hole_is_left_by_a_new_beginning_or_by_another_sources_break():
    begin()
    send(BREAKS["closed"], ev.chunk("t", "a", "1"), ev.chunk("t", "a", "2", append=True))
    send(BREAKS["closed"], source="stream")
    send(ev.chunk("t", "a", "3", append=True, last=True), ev.status("t", "completed"))
    assert reasons("t", None) == set()


def test_an_artifact_without_its_beginning_is_not_safe():
    send(ev.task("t"), ev.chunk("t", "a", "5", append=True, last=True), ev.status("t", "completed"))
    assert reasons("t", "a") == {"unverified"}


def test_a_cut_artifact_that_the_next_task_lists_again_stays_cut(operator):
    begin()
    send(ev.status("t", "canceled"))
    send(snapshot("next", "completed", a="12", note="Done"))
    assert [each["cutIn"] for each in task("next")["artifacts"]] == [{"agent": "worker", "taskId": "t"}, None]
    assert "Cut in an earlier task" in text_of(operator.get("/tasks/worker/next?tab=artifacts"))
    assert "Whole" not in shown(operator, "next") and "Whole" in shown(operator, "next", "note")

    subject = get_task("worker", "next", None).warnings[0].subject
    decisions.decide(COMMAND_LINE, "worker", "next", "review", subject, "safe", "The note stands", None)
    assert (reasons("next", "a"), reasons("next", "note")) == ({"cut"}, set())
    decisions.dismiss_quote(COMMAND_LINE, "worker", "next", ("worker", "t"), True, "It is finished as it is")
    assert reasons("next", "a") == set()

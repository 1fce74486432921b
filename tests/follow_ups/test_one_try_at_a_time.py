"""A resume and a redo ask for the same work, so only one of them may do it."""

import pytest

from tasks.models.outbox import Attempt
from tests.actions.walk import Script
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

PAIRS = [("/resume", "/redo"), ("/redo", "/resume")]


@pytest.fixture(autouse=True)
def story(desk):
    """The canceled `news` rests on `summary`, and that on the canceled `u`, which has been resumed."""
    send(
        ev.task("u", text="Translate", at=0),
        ev.chunk("u", "one", "Bonjour", last=True, at=1),
        ev.task("summary", text="Summarize", references=["u"], at=2),
        ev.chunk("summary", "s", "Old", name="summary", last=True, at=3),
        ev.status("summary", "completed", at=4),
        ev.task("news", text="Mail it", references=["summary"], at=5),
        ev.chunk("news", "draft", "From the old", last=True, at=6),
        ev.status("u", "canceled", at=7),
        ev.status("news", "canceled", at=8),
    )
    done(desk, "/resume", "u", "u2")


def done(desk, path, task_id, new, state="completed"):
    desk.do(path, task_id)
    desk.agent_starts(new)
    desk.agent_ends(new, state)


def buttons(desk):
    shown = desk.client.get("/tasks/worker/news").context["going_on"]
    return shown["can_resume"], shown["can_redo"]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_one_rules_out_the_other(desk, first, second):
    done(desk, "/redo", "summary", "summary2")
    assert buttons(desk) == (True, True)
    submit = desk.open(second, "news")
    desk.do(first, "news")
    assert ("under way" in desk.refusal(submit()), buttons(desk)) == (True, (False, False))
    desk.agent_starts("news2")
    assert "under way" in desk.refusal(submit())
    desk.agent_ends("news2")
    desk.refusal(submit())
    assert (buttons(desk), Attempt.objects.filter(task__a2a_id="news").count()) == ((False, False), 1)
    assert [warning.standing for warning in desk.view("news").warnings] == ["redone"]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_one_in_doubt_is_told_of_when_the_other_is_asked_for(desk, first, second):
    done(desk, "/redo", "summary", "summary2")
    submit = desk.open(second, "news")
    desk.do(first, "news")
    desk.agent_fails("no_answer")
    assert "changed since you looked" in desk.refusal(submit())
    assert "could do it twice" in desk.client.get(f"{second}?agent=worker&task=news").content.decode()
    answer = Script("operator").post(f"{second[1:]}s", agent="worker", taskId="news", note="Why")
    assert "new requestId" in answer.json()["error"]


def test_a_resume_builds_on_the_redo_of_what_it_rested_on(desk):
    assert "will rest on it too" in desk.client.get("/resume?agent=worker&task=news").content.decode()
    desk.do("/redo", "summary")
    desk.agent_starts("summary2")
    assert "being done again" in desk.refusal("/resume", "news")
    desk.agent_ends("summary2")
    message = desk.do("/resume", "news")
    assert (message["referenceTaskIds"], message["parts"]) == (["news", "summary2"], [{"text": "Mail it"}])


def test_carrying_what_was_made_from_the_old_input_settles_nothing(desk):
    done(desk, "/redo", "summary", "summary2")
    answer = Script("operator").post("resumes", agent="worker", taskId="news", note="Why", artifacts=["draft"])
    assert answer.status_code == 202
    desk.agent_starts("news2")
    desk.agent_ends("news2")
    assert [warning.standing for warning in desk.view("news").warnings] == ["open"]
    assert "taken over" in desk.refusal("/redo", "news")


@pytest.mark.parametrize(("first", "second"), [("news", "news2"), ("news2", "news")])
def test_a_task_and_its_canceled_resume_are_not_both_resumed(desk, first, second):
    done(desk, "/resume", "news", "news2", "canceled")
    desk.do("/resume", first)
    assert "under way" in desk.refusal("/resume", second)
    desk.agent_starts("news3")
    desk.agent_ends("news3")
    assert "taken over" in desk.refusal("/resume", second)


def test_a_canceled_resume_is_called_canceled(desk):
    done(desk, "/resume", "news", "news2", "canceled")
    shown = text_of(desk.client.get("/tasks/worker/news"))
    assert "Resume canceled" in shown and "Resume failed" not in shown
    latest = Script("operator").get("resumes", agent="worker", taskId="news").json()["latest"]
    assert (latest["stage"], latest["canceled"]) == ("failed", True)


def test_a_resumes_title_is_its_request_without_what_it_carries(desk):
    assert desk.view("u2").task.title == "Translate"

"""A message that may have arrived is looked for before anything asks for its work again."""

import json
from importlib import import_module

import pytest
from django.apps import apps

from tasks.agents.failures import CallFailed
from tasks.agents.responses import unwrap
from tasks.models.outbox import Attempt
from tasks.rules.access import COMMAND_LINE
from tasks.rules.follow_ups import RESUME, stage
from tasks.services import dispatch, erasure
from tests.agents.conftest import new_jobs, new_scripted, scripted  # noqa: F401
from tests.agents.scripted import Raw, error, task
from tests.agents.steps import register
from tests.support import events as ev
from tests.support.recording import send
from tests.support.waiting import wait_for


def failure(status, code=None):
    with pytest.raises(CallFailed) as raised:
        unwrap(status, json.dumps({"error": {"code": code, "message": "no"}}).encode() if code else b"")
    return raised.value


def test_every_5xx_leaves_a_call_in_doubt_whatever_its_body_says():
    assert all(failure(status, code).in_doubt for status in range(500, 600) for code in (None, -32602, -32001))
    assert all(failure(*answer).in_doubt for answer in [(200, -32603), (200, -32006), (200, -32000), (408,), (499,)])
    refusals = [(400,), (401,), (403,), (404,), (413,), (429,), (200, -32602), (200, -32601), (200, -32005)]
    assert not any(failure(*answer).in_doubt for answer in refusals)


@pytest.fixture
def canceled(desk):
    send(ev.task("u", text="Mail it"), ev.status("u", "canceled"))


@pytest.fixture
def agent(canceled, scripted, new_jobs, monkeypatch):  # noqa: F811
    monkeypatch.setattr("tasks.agents.sending.SETTLE", 0)
    monkeypatch.setattr(dispatch, "_LONGEST_PAUSE", 0)
    register(scripted.url)

    def run():
        jobs = new_jobs()
        wait_for(lambda: not Attempt.objects.filter(open=True).exists())
        jobs.stop()
        return len(scripted.asked("SendMessage"))

    scripted.run = run
    return scripted


def reached(desk):
    return stage(desk.view("u").task.decided(RESUME)[""])


@pytest.mark.parametrize(
    "answer", [*(Raw([], status) for status in (500, 502, 503, 504)), error(-32603), Raw([], 303, {"Location": "/rpc"})]
)
def test_an_empty_list_does_not_allow_another_send(desk, agent, answer):
    agent.answers["SendMessage"] = lambda _: answer
    desk.do("/resume", "u")
    assert (agent.run(), reached(desk)) == (1, "unconfirmed")


def test_an_agent_that_gives_the_message_another_id_gets_it_once(desk, agent):
    started = [task("u2", history=[desk.do("/resume", "u") | {"messageId": "its-own"}])]
    agent.answers |= {"SendMessage": lambda _: Raw([], 503), "ListTasks": lambda _: {"tasks": started}}
    assert (agent.run(), reached(desk)) == (1, "unconfirmed")


def test_a_refusal_of_the_second_send_leaves_the_first_in_doubt(desk, agent):
    answers = iter([Raw([], 503), error(-32602)])
    agent.answers["SendMessage"] = lambda _: next(answers)
    for sends in (1, 2):
        desk.do("/resume", "u")
        assert (agent.run(), reached(desk)) == (sends, "unconfirmed")


def test_a_task_that_is_stored_late_is_waited_for(desk, agent, monkeypatch):
    monkeypatch.setattr("tasks.agents.sending.SETTLE", 10**12)
    message = desk.do("/resume", "u")
    lists = iter([*[[]] * 4, [task("u2", history=[message])]])
    agent.answers |= {"SendMessage": lambda _: Raw([], 503), "ListTasks": lambda _: {"tasks": next(lists)}}
    assert (agent.run(), reached(desk)) == (1, "started")


def test_a_task_in_another_context_than_the_one_asked_for_is_found(desk, agent):
    started = [task("u2", history=[desk.do("/resume", "u")])]
    agent.answers["SendMessage"] = lambda _: Raw([], 503)
    agent.answers["ListTasks"] = lambda call: {"tasks": [] if call.params.get("contextId") else started}
    assert (agent.run(), reached(desk)) == (1, "started")


@pytest.mark.parametrize("note", ["", "Another wording"])
def test_trying_again_finds_the_first_task_even_if_it_cannot_be_fetched(desk, agent, note):
    message = desk.do("/resume", "u")
    desk.agent_fails("no_answer")
    agent.answers["ListTasks"] = lambda _: {"tasks": [task("u2", history=[message])]}
    agent.answers["GetTask"] = lambda _: error(-32001)
    assert desk.open("/resume", "u")(text=note).status_code == 302
    assert (agent.run(), reached(desk)) == (0, "started")


def test_a_person_may_send_it_again_to_an_agent_that_lists_nothing(desk, agent):
    desk.do("/resume", "u")
    desk.agent_fails("no_answer")
    assert "could do it twice" in desk.client.get("/resume?agent=worker&task=u").content.decode()
    agent.answers |= {"ListTasks": lambda _: error(-32601), "SendMessage": lambda _: {"task": task("u2")}}
    desk.do("/resume", "u")
    assert (agent.run(), reached(desk)) == (1, "started")


def test_one_that_was_given_up_is_linked_when_another_source_shows_its_task(desk, canceled):
    message = desk.do("/resume", "u")
    desk.agent_fails("no_answer")
    dispatch.confirm_late()
    assert reached(desk) == "unconfirmed"
    send({"task": task("u2", history=[message])})
    dispatch.confirm_late()
    desk.agent_ends("u2")
    assert reached(desk) == "completed"


@pytest.mark.parametrize(("said", "doubted"), [("HTTP 524.", True), ("error -32603", True), ("HTTP 400.", False)])
def test_what_the_first_release_closed_as_refused_is_doubted(desk, canceled, said, doubted):
    desk.do("/resume", "u")
    dispatch.finish(Attempt.objects.get(), "refused", f"The agent answered with {said}")
    import_module("tasks.migrations.0016_messages_in_doubt").doubt_server_errors(apps, None)
    assert Attempt.objects.get().in_doubt is doubted
    assert ("could do it twice" in desk.client.get("/resume?agent=worker&task=u").content.decode()) is doubted


def test_one_whose_task_was_erased_meanwhile_loses_its_text_when_it_is_given_up(desk, canceled):
    desk.do("/resume", "u")
    erasure.erase(COMMAND_LINE, "worker", "u", "Asked for")
    assert "Mail it" in Attempt.objects.get().message
    desk.agent_fails("no_answer")
    assert (Attempt.objects.get().message, reached(desk)) == ("", "unconfirmed")

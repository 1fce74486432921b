"""Ask before use."""

from uuid import uuid4

import pytest

from tasks.derived import derive
from tasks.derived.passages import matching
from tasks.models.agents import Agent
from tasks.rules.access import COMMAND_LINE
from tasks.rules.task import SAID
from tasks.services import erasure, people
from tasks.services.tokens import create_token
from tests.support import events as ev
from tests.support.locks import held_elsewhere
from tests.support.recording import send


@pytest.fixture
def ask(client, story):
    token = create_token("asker", "ask", None)

    def ask(task_id, **more):
        query = {"agent": "worker", "taskId": task_id, **more}
        answer = client.get("/api/v1/safety", query, headers={"Authorization": f"Bearer {token}"}).json()
        return answer["safe"], [reason["code"] for reason in answer["reasons"]]

    return ask


def test_the_output_of_a_canceled_task(ask, decide):
    assert ask("u", artifactId="one") == (None, ["no_policy"])
    decide("u", "task-policy", "keep")
    assert (ask("u", artifactId="one"), ask("u")) == ((True, []), (False, ["cut"]))
    decide("u", "artifact-policy", "discard", "one")
    decide("u", "artifact-safe", "safe", "three")
    assert (ask("u", artifactId="one"), ask("u", artifactId="three")) == ((False, ["discarded"]), (True, []))


def test_a_dependent_is_unsafe_until_reviewed(ask, decide):
    assert ask("a") == (False, ["warned"])
    decide("a", "review", "safe")
    assert ask("a") == (True, [])


def test_what_is_not_known_is_not_safe(ask):
    send(ev.task("running"), ev.task("stopping"), ev.cancel_request("stopping"))
    assert ask("nobody") == (None, ["unknown_task"])
    assert ask("running") == (None, ["not_ended"])
    assert ask("stopping") == (False, ["cancel_pending"])
    assert ask("u", artifactId="four") == (None, ["unknown_artifact"])


@pytest.fixture
def sight(client, db):
    def sight(task_id, scope=None):
        headers = {"Authorization": f"Bearer {create_token(str(uuid4()), 'ask', scope)}"}
        answer = client.get("/api/v1/safety", {"agent": "worker", "taskId": task_id}, headers=headers).json()
        looked_at, not_seen = ({note["code"]: note["text"] for note in answer[key]} for key in ("lookedAt", "notSeen"))
        return answer["safe"], looked_at, not_seen

    return sight


def test_the_answer_says_what_was_looked_at(sight):
    send(ev.task("x"), ev.task("y"), ev.task("t", "completed", references=["x", "y"]), ev.delegated("t", "x"))
    safe, looked_at, not_seen = sight("t")
    assert (safe, list(not_seen)) == (True, ["reworded"])
    assert list(looked_at) == ["references", "declarations", "delegations", "text"]
    assert [text.partition(": ")[2] for text in looked_at.values()][:3] == ["2 tasks.", "none.", "1 task."]
    assert sight("nobody") == (None, {}, {})


def test_what_could_not_be_seen_is_said_and_leaves_the_answer(sight):
    def gaps(task_id):
        safe, looked_at, not_seen = sight(task_id)
        assert safe is True
        return "text" in looked_at, list(not_seen)[:-1]

    with_file = ev.task("file", "completed")
    with_file["task"]["history"][0]["parts"].append({"raw": "AAE="})
    send(with_file, ev.status("bare", "completed"), ev.task("t", "completed"), ev.task("o", agent="other"))
    send(ev.task("loose", "completed", references=["nobody"]))
    assert gaps("bare") == (False, ["no_input"])
    assert (gaps("file"), gaps("loose")) == ((True, ["files"]), (True, ["unresolved"]))
    Agent.objects.update(match_text=False)
    assert gaps("t") == (False, ["matching_off", "others_matching_off"])
    Agent.objects.update(match_text=True)
    erasure.erase(COMMAND_LINE, "worker", "file", "Asked")
    assert (gaps("file"), gaps("t")) == ((False, ["erased", "files"]), (True, ["others_erased"]))


def test_a_limited_caller_learns_nothing_of_other_agents(sight):
    send(ev.task("t", "completed"))
    alone = sight("t", ["worker"])
    assert list(alone[2]) == ["outside_access", "reworded"]
    send(ev.task("o", agent="other"))
    Agent.objects.filter(name="other").update(match_text=False)
    erasure.erase(COMMAND_LINE, "other", "o", "Asked")
    assert sight("t", ["worker"]) == alone


def test_a_task_that_only_said_something(ask, decide):
    said = ev.status("t", "working", at=1)
    said["statusUpdate"]["status"]["message"] = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "So far"}]}
    send(said, ev.status("t", "canceled", at=2))
    assert ask("t") == (False, ["no_output"])
    decide("t", "artifact-safe", "safe", SAID)
    assert ask("t") == (True, [])
    decide("t", "task-policy", "discard")
    assert ask("t") == (False, ["discarded"])


PASSAGE = "The harbour opens at dawn, when the first boats bring in their catch and the market fills with buyers."


def test_text_that_waits_to_be_compared_leaves_it_unknown(client, ask, monkeypatch):
    def page(task_id):
        return client.get(f"/tasks/worker/{task_id}").context["safety"].safe

    client.force_login(people.add("viewer", "viewer", agents=None).user)
    monkeypatch.setattr(derive, "_TEXT_WAIT", 0.01)
    send(ev.chunk("s", "doc", PASSAGE), ev.task("t", "completed", text=PASSAGE), ev.status("s", "canceled"))
    send(ev.task("clean", "completed"))
    with held_elsewhere(matching.LOCK):
        assert (ask("t"), ask("clean"), page("t")) == ((None, ["text_waiting"]), (None, ["text_waiting"]), None)
        assert ask("a") == (False, ["warned", "text_waiting"])
    monkeypatch.undo()
    assert (ask("t"), ask("clean"), page("t"), page("clean")) == ((False, ["warned"]), (True, []), False, True)


def test_a_quote_of_what_was_said_needs_its_own_mark(ask, decide):
    said = ev.status("u", "working", at=1)
    said["statusUpdate"]["status"]["message"] = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": PASSAGE}]}
    send(said, ev.consumed("q", "u", "one", at=5), ev.task("q", "completed", text=PASSAGE, at=6))
    decide("u", "artifact-safe", "safe", "one")
    assert ask("q") == (False, ["warned"])
    decide("u", "artifact-safe", "safe", SAID)
    assert ask("q") == (True, [])

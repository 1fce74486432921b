from dataclasses import replace

import pytest

from tasks.models.outbox import Attempt
from tasks.queries import resume_payload
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, erasure, policies
from tasks.services.rebuild import rebuild
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import levels, send


@pytest.fixture(autouse=True)
def story(desk):
    """`u` is canceled with `one` whole and `two` cut. `a` rests on it, and `b` on `a`."""
    send(
        ev.task("u", text="Translate", type="translation", at=0),
        ev.chunk("u", "one", "Bon", name="one.txt", at=1),
        ev.chunk("u", "one", "jour", append=True, last=True, at=2),
        ev.chunk("u", "two", "Au re", name="two.txt", at=3),
        ev.task("a", text="Summarize", references=["u", "glossary"], at=4),
        ev.chunk("a", "s", name="summary", last=True, at=5),
        ev.status("a", "completed", at=5),
        ev.task("b", text="Publish", references=["a"], at=6),
        ev.status("b", "completed", at=7),
        ev.status("u", "canceled", at=8),
    )


def resumed(desk, state="completed"):
    desk.do("/resume", "u")
    desk.agent_starts("u2")
    desk.agent_ends("u2", state, ev.chunk("u2", "x", "Au revoir", name="two.txt", last=True))


def standings(desk, task_id):
    return [warning.standing for warning in desk.view(task_id).warnings]


def versions(desk, task_id):
    found = desk.client.get(f"/tasks/worker/{task_id}").context["versions"]
    return {name: [(version.task.id, version.current) for version in held] for name, held, _ in found}


def test_a_resume_carries_the_request_and_the_whole_artifacts(desk):
    message, old = desk.do("/resume", "u"), {"agent": "worker", "taskId": "u"}
    carried = {"text": "Bonjour", "metadata": old | {"artifactId": "one", "name": "one.txt"}}
    assert message["parts"] == [{"text": "Translate"}, carried]
    assert (message["contextId"], message["referenceTaskIds"]) == ("c1", ["u"])
    assert message["metadata"] == {"taskType": "translation", "taskwake": {"resumes": old}}
    desk.agent_starts("u2", echo=False)
    rebuild()
    assert (levels("u2"), desk.view("u").task.state) == ({"u": "resumed"}, "canceled")
    assert "resume.request" in text_of(desk.client.get("/audit"))


def test_only_what_is_ticked_goes_along(desk):
    desk.open("/resume", "u")(artifact=[], text="Be brief")
    assert "Bonjour" not in Attempt.objects.get().message and "Be brief" in Attempt.objects.get().message


def test_an_old_dialect_is_sent_again_as_the_current_one(desk):
    file = {"kind": "file", "file": {"bytes": "AAE=", "mimeType": "image/png", "name": "p.png"}}
    request = {"kind": "message", "role": "user", "parts": [file, {"kind": "data", "data": {"n": 1}}]}
    send({"kind": "task", "id": "old", "status": {"state": "canceled"}, "history": [request]})
    parts = desk.do("/resume", "old")["parts"]
    assert parts == [{"raw": "AAE=", "mediaType": "image/png", "filename": "p.png"}, {"data": {"n": 1}}]


def test_a_request_that_was_never_seen_must_be_written(desk):
    send(ev.status("bare", "canceled"))
    submit = desk.open("/resume", "bare")
    assert (submit().status_code, submit(text="Go on").status_code) == (400, 302)


def test_a_resume_of_a_resume_carries_each_artifact_once(desk):
    resumed(desk, "canceled")
    assert [part["text"] for part in desk.do("/resume", "u2")["parts"]] == ["Translate", "Bonjour", "Au revoir"]
    desk.agent_starts("u3")
    assert levels("u3") == {"u": "resumed", "u2": "resumed"}
    desk.agent_ends("u3")
    assert desk.do("/redo", "a")["referenceTaskIds"] == ["u3", "glossary"]


def test_what_cannot_be_carried_is_refused(desk, settings):
    submit = desk.open("/resume", "u")
    assert "cut off" in desk.refusal(submit(artifact=[resume_payload.artifacts_of(desk.view("u"), None)[1].form_value]))
    limits, settings.LIMITS = settings.LIMITS, replace(settings.LIMITS, bytes=600)
    assert "over the limit of 300 bytes" in desk.refusal(submit(text="x" * 100))
    settings.LIMITS = limits
    send(ev.chunk("u", "one", "Salut", last=True, at=9))
    assert "changed since you looked" in desk.refusal(submit())
    submit = desk.open("/resume", "u")
    policies.set_policy(COMMAND_LINE, "translation", "discard")
    assert "discarded" in desk.refusal(submit())
    erasure.erase(COMMAND_LINE, "worker", "u", "Asked")
    assert "erased" in desk.refusal(submit(artifact=[]))
    assert not Attempt.objects.exists()


def test_what_cannot_be_resumed_says_why(desk):
    send(ev.task("running"), ev.task("stopping"), ev.cancel_request("stopping"))
    assert "this one is working" in desk.refusal("/resume", "running")
    assert "has not stopped yet" in desk.refusal("/resume", "stopping")
    submit = desk.open("/resume", "u")
    agents.save("worker", url="")
    assert "No URL" in desk.refusal(submit())
    desk.sign_in("operator", ["other"])
    assert (submit().status_code, Attempt.objects.count()) == (404, 0)


def test_a_second_click_starts_nothing(desk):
    submit = desk.open("/resume", "u")
    submit()
    assert "under way" in desk.refusal(submit())
    desk.agent_starts("u2")
    desk.agent_ends("u2")
    assert "taken over" in desk.refusal(submit())
    assert Attempt.objects.count() == 1


def test_each_redo_uses_the_replacement_above_it(desk):
    policies.set_policy(COMMAND_LINE, "translation", "keep")
    assert "Resume that task first" in desk.refusal("/redo", "a")
    resumed(desk)
    assert "Redo that task first" in desk.refusal("/redo", "b")

    message = desk.do("/redo", "a")
    assert (message["parts"], message["referenceTaskIds"]) == ([{"text": "Summarize"}], ["u2", "glossary"])
    assert message["metadata"] == {"taskwake": {"redoes": {"agent": "worker", "taskId": "a"}}}
    desk.agent_starts("a2")
    assert standings(desk, "a") == ["redo"]
    assert "has not completed yet" in desk.refusal("/redo", "b")
    desk.agent_ends("a2", "completed", ev.chunk("a2", "s", name="summary", last=True))
    assert (standings(desk, "a"), standings(desk, "a2"), desk.view("u").settled) == (["redone"], [], False)

    assert desk.do("/redo", "b")["referenceTaskIds"] == ["a2"]
    desk.agent_starts("b2")
    desk.agent_ends("b2")
    rebuild()
    assert desk.view("u").settled
    assert "no warning that calls for a redo" in desk.refusal("/redo", "a")
    assert versions(desk, "u") == versions(desk, "u2") == {"two.txt": [("u", False), ("u2", True)]}
    assert versions(desk, "a") == versions(desk, "a2") == {"summary": [("a", False), ("a2", True)]}


def test_a_failed_redo_leaves_the_warning_open(desk):
    resumed(desk)
    desk.do("/redo", "a")
    desk.agent_starts("a2")
    desk.agent_ends("a2", "failed")
    assert standings(desk, "a") == ["redo"]
    assert "Redo failed" in text_of(desk.client.get("/tasks/worker/a"))
    assert desk.do("/redo", "a")["referenceTaskIds"][0] == "u2"


def test_a_redo_settles_only_the_warnings_that_it_mends(desk):
    send(ev.chunk("v", "x", at=1), ev.message("a", references=["v"], at=4.5), ev.status("v", "canceled", at=8))
    resumed(desk)
    desk.do("/redo", "a")
    desk.agent_starts("a2")
    desk.agent_ends("a2")
    assert standings(desk, "a") == ["redone", "open"]


def test_a_redo_does_not_send_the_fragment_again(desk):
    task = ev.task("c", text="Check", at=4)
    task["task"]["history"][0]["parts"].append({"text": "Au re", "metadata": {"taskId": "u", "artifactId": "two"}})
    send(task)
    resumed(desk)
    assert [part["text"] for part in desk.do("/redo", "c")["parts"]] == ["Check", "Au revoir"]


def test_siblings_are_no_versions_and_the_latest_may_not_be_acceptable(desk):
    send(
        *[ev.chunk("first", "p", name="plan", last=True), ev.status("first", "completed")],
        *[ev.task("second", references=["first"]), ev.chunk("second", "p", name="plan")],
        *[ev.task("sibling", references=["first"]), ev.chunk("sibling", "p", name="plan")],
    )
    assert versions(desk, "second") == {"plan": [("first", True), ("second", False)]}


def decide(desk, task_id, kind, subject, value):
    assert desk.open("/decide", task_id, kind=kind, subject=subject)(value=value).status_code == 302


def redone(desk, task_id, new):
    message = desk.do("/redo", task_id)
    desk.agent_starts(new)
    desk.agent_ends(new, "completed", ev.chunk(new, "s", name="summary", last=True))
    return message


def safe(desk, task_id):
    return desk.client.get(f"/tasks/worker/{task_id}").context["safety"].safe


def test_discarding_what_a_resume_carried_reopens_the_redos_below_it(desk):
    policies.set_policy(COMMAND_LINE, "translation", "keep")
    resumed(desk)
    redone(desk, "a", "a2")
    redone(desk, "b", "b2")
    assert (desk.view("u").settled, safe(desk, "a2")) == (True, True)

    decide(desk, "u", "artifact-policy", "one", "discard")
    assert [levels(id) for id in ("u2", "a2", "b2")] == [{"u": "confirmed"}, {"u": "inherited"}, {"u": "inherited"}]
    assert (desk.view("u").settled, [safe(desk, id) for id in ("u2", "a2", "b2")]) == (False, [False] * 3)

    assert redone(desk, "u2", "u3")["parts"] == [{"text": "Translate"}]
    assert redone(desk, "a2", "a3")["referenceTaskIds"] == ["u3", "glossary"]
    redone(desk, "b2", "b3")
    assert (levels("u3"), desk.view("u").settled, safe(desk, "b3")) == ({"u": "resumed"}, True, True)


def test_a_redo_is_not_built_on_a_replacement_that_carried_a_discard(desk):
    resumed(desk)
    decide(desk, "u", "artifact-policy", "one", "discard")
    assert "Review or redo it first" in desk.refusal("/redo", "a")


def test_a_result_stays_discarded_once_it_is_redone(desk):
    subject = desk.view("a").warnings[0].subject
    decide(desk, "b", "review", subject, "safe")
    decide(desk, "a", "review", subject, "discarded")
    resumed(desk)
    redone(desk, "a", "a2")
    assert (standings(desk, "a"), standings(desk, "b")) == (["redone"], ["reopened"])


def test_a_redo_is_for_the_evidence_that_was_shown(desk):
    resumed(desk)
    submit = desk.open("/redo", "a")
    send(ev.consumed("a", "u", "two", at=4.5))
    assert "changed since you looked" in desk.refusal(submit())

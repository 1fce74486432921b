"""What a script reads before it decides, and what it is told when that is stale or wrong."""

import pytest

from tasks.models.access import AuditEntry
from tasks.services import decisions
from tests.actions.walk import Script
from tests.support import events as ev
from tests.support.recording import send, task

U = {"agent": "worker", "taskId": "u"}


@pytest.fixture
def script(story):
    return Script("admin")


def review(script, task_id, verdict="safe", **more):
    return script.post("reviews", **{"agent": "worker", "taskId": task_id, "source": U, "verdict": verdict} | more)


def standings(ids="abc"):
    return [task(id)["warnings"][0]["review"] for id in ids]


def test_a_review_needs_no_note_and_is_taken_back_by_its_subject(script):
    [group] = script.get("reviews").json()["groups"]
    assert (group["source"], group["openDependents"]) == (U, 3)
    assert [(check["name"], check["seen"]) for check in group["checks"]] == [("no_policy", None)]
    first = group["dependents"][0]
    assert review(script, "a", seen=first["seen"]).json() == {"repeat": False}
    assert review(script, "a", seen=first["seen"]).json() == {"repeat": True}
    warning = {"agent": "worker", "taskId": "a", "kind": "review", "subject": first["subject"]}
    assert script.get("decisions", **warning).json().items() >= {"value": "safe", "by": "robin"}.items()
    assert script.post("decisions", **warning, value=None, note="Too soon").json() == {"repeat": False}
    assert standings() == ["open"] * 3


def test_what_was_seen_is_checked(script):
    listed = script.get("reviews/all", **U).json()
    seen = {dependent["taskId"]: dependent["seen"] for dependent in listed["dependents"]}
    send(ev.consumed("c", "u", "three", at=10))
    stale = [review(script, "c", seen=seen["c"]), script.post("reviews/all", **U, verdict="safe", seen=listed["seen"])]
    assert [(answer.status_code, "since you looked" in answer.json()["error"]) for answer in stale] == [(409, True)] * 2
    assert (standings(), AuditEntry.objects.count()) == (["open"] * 3, 0)


def test_a_repeated_discard_of_all_leaves_what_the_first_reopened(script):
    review(script, "b")
    answers = [script.post("reviews/all", **U, verdict="discarded").json() for _ in range(2)]
    assert answers == [{"decided": 2, "open": 1, "repeat": False}, {"decided": 0, "open": 1, "repeat": True}]
    assert standings() == ["discarded", "reopened", "discarded"]
    assert script.post("reviews/all", **U, verdict="discarded", requestId="second").json()["open"] == 0
    assert script.post("reviews/all", **U, verdict="safe").status_code == 409


def test_a_repeat_is_recognized_before_the_first_call_is_derived(script, monkeypatch):
    send(ev.spend("u", "1", at=30))
    task("u")
    monkeypatch.setattr(decisions.freshness, "for_answer", lambda: None)  # As for a call that waited at the lock.
    check = {"kind": "acknowledge", "subject": "active_after_cancel", "value": "acknowledged", "note": "Known"}
    assert [review(script, "a").json()["repeat"] for _ in range(2)] == [False, True]
    assert [script.post("decisions", **U, **check).json()["repeat"] for _ in range(2)] == [False, True]


def test_the_queue_comes_in_pages(script):
    send(ev.chunk("v", "x"), ev.status("v", "canceled"))
    first = script.get("reviews", limit=1).json()
    second = script.client.get(first["next"]).json()
    assert [group["source"]["taskId"] for page in (first, second) for group in page["groups"]] == ["v", "u"]
    assert second["next"] is None


def test_policies_are_listed_with_the_types_that_have_none(script):
    assert script.post("policies", type="translation", policy="bill").json() == {"taken": 1, "repeat": False}
    listed = script.get("policies").json()
    assert [(row["type"], row["policy"], row["by"]) for row in listed["policies"]] == [("translation", "bill", "robin")]
    assert listed["without"] == [{"type": "worker", "canceled": 0, "tasks": 3}]


def test_a_second_finding_needs_other_words_or_a_request_id(script):
    finding = U | {"title": "Cut off", "broke": "The third", "steps": "Cancel early"}
    first, same, second = (script.post("findings", **finding, requestId=id).json()["id"] for id in ("", "", "2"))
    assert first == same != second
    assert [found["id"] for found in script.get("findings", q="EARLY").json()["findings"]] == [second, first]
    assert script.get(f"findings/{first}").json()["evidence"]["task"]["state"] == "canceled"
    assert [script.get(f"findings/{id}").status_code for id in (second + 1, 10**30)] == [404, 404]


POLICY = U | {"kind": "task-policy", "value": "keep", "note": "Why"}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("reviews", U | {"source": U, "verdict": "fine"}, 400, "verdict:"),
        ("reviews", U | {"source": U, "verdict": "safe"}, 409, "no such warning"),
        ("reviews", U | {"source": U | {"taskId": "\0"}, "verdict": "safe"}, 404, "No such task"),
        ("decisions", POLICY | {"kind": "other"}, 400, "kind: it is one of task-policy"),
        ("decisions", POLICY | {"value": "burn"}, 400, "not a choice"),
        ("decisions", POLICY | {"note": " "}, 400, "Give a reason"),
        ("decisions", POLICY | {"note": "x" * 2001}, 400, "limit of 2,000"),
        ("decisions", POLICY | {"sen": "0"}, 400, "sen:"),
        ("effects/accept", U | {"note": "Why"}, 409, "No effect of this task is open"),
        ("policies", {"type": " ", "policy": "keep"}, 400, "type: it is empty"),
        ("compensating-actions", {"kind": "mail", "to": "worker", "text": "Retract"}, 400, "No URL"),
        ("findings", U | {"title": "t", "broke": "b", "steps": "s", "check": "other"}, 400, "check:"),
    ],
)
def test_a_refusal_names_its_cause(script, path, body, status, cause):
    answer = script.post(path, **body)
    assert (answer.status_code, cause in answer.json()["error"], AuditEntry.objects.count()) == (status, True, 0)

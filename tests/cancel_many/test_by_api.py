import pytest

from tasks.derived import derive
from tasks.models.access import AuditEntry
from tasks.models.bulk import BulkCancel
from tasks.models.outbox import Attempt, Follow
from tests.cancel_many.forms import requested
from tests.support import events as ev
from tests.support.recording import send

BOSS = {"agent": "worker", "taskId": "boss"}


@pytest.fixture(autouse=True)
def family(db):
    send(
        ev.task("boss"),
        ev.chunk("boss", "plan"),
        ev.delegated("boss", "child"),
        ev.delegated("boss", "ghost"),
        ev.task("child"),
        ev.delegated("child", "deep", to_agent="helper"),
        ev.task("deep", agent="helper"),
        ev.task("reader", references=["boss"]),
    )


def post(client, path, **body):
    return client.post(f"/api/v1/{path}", body, content_type="application/json")


def all_are_refused():
    Attempt.objects.update(open=False, result="refused")


@pytest.mark.parametrize(
    ("flag", "asked"), [("delegates", ["boss", "child", "deep"]), ("dependents", ["boss", "reader"])]
)
def test_related_tasks_are_asked_once_until_a_new_request_id_comes(operator, flag, asked):
    first = post(operator, "cancels", **BOSS, **{flag: True}).json()
    assert (requested(), first["repeat"], first["behind"]) == (asked, False, False)
    assert first["requestId"] == Attempt.objects.get(task__a2a_id="boss").request_id
    assert operator.get(f"/api/v1/bulk-cancels/{first['bulkCancel']}").json()["totals"] == {"waiting": len(asked)}
    all_are_refused()
    again = post(operator, "cancels", **BOSS, **{flag: True}).json()
    assert (requested(), again["repeat"], again["bulkCancel"]) == (asked, True, first["bulkCancel"])
    assert post(operator, "cancels", **BOSS, **{flag: True}, requestId="second").json()["repeat"] is False
    assert requested() == sorted(asked * 2)


def test_a_request_id_is_a_repeat_even_after_the_end(operator):
    first = post(operator, "cancels", **BOSS, requestId="mine").json()
    send(ev.status("boss", "canceled"))
    again = post(operator, "cancels", **BOSS, requestId="mine")
    assert (again.status_code, again.json()) == (202, first | {"repeat": True})
    assert post(operator, "cancels", **BOSS).status_code == 409
    assert AuditEntry.objects.count() == 1


def test_the_delegates_of_a_task_that_has_ended_are_still_asked(operator):
    send(ev.status("boss", "canceled"))
    answer = post(operator, "cancels", **BOSS, delegates=True)
    assert (answer.status_code, answer.json()["requestId"], requested()) == (202, None, ["child", "deep"])


def test_what_was_seen_is_checked_when_given(operator):
    seen = operator.get("/api/v1/cancels/related", BOSS).json()["seen"]
    send(ev.task("ghost"))
    assert (post(operator, "cancels", **BOSS, delegates=True, seen=seen).status_code, requested()) == (409, [])
    seen = operator.get("/api/v1/cancels/related", BOSS).json()["seen"]
    assert post(operator, "cancels", **BOSS, delegates=True, seen=seen).status_code == 202
    assert requested() == ["boss", "child", "deep", "ghost"]


def test_a_delegate_outside_the_scope_is_counted_and_not_asked(sign_in):
    limited = sign_in(scope=["worker"])
    related = limited.get("/api/v1/cancels/related", BOSS).json()
    assert related["delegates"] == [{"agent": "worker", "taskId": "child"}]
    assert related["dependents"] == [{"agent": "worker", "taskId": "reader"}]
    assert (related["hiddenDelegates"], related["unknownDelegates"]) == (1, 1)
    post(limited, "cancels", **BOSS, delegates=True)
    assert requested() == ["boss", "child"]


def test_only_related_tasks_make_a_cancel_wait_and_a_backlog_is_reported(operator, monkeypatch):
    waits = []
    monkeypatch.setattr(derive, "catch_up", lambda timeout=None, **_: waits.append(timeout))
    post(operator, "cancels", agent="worker", taskId="reader")
    post(operator, "bulk-cancels", tasks=[{"agent": "worker", "taskId": "child"}])
    operator.post("/cancel?agent=helper&task=deep", {"reason": "Runaway"})
    assert (requested(), waits) == (["child", "deep", "reader"], [])
    assert post(operator, "cancels", **BOSS, delegates=True).json()["behind"] is True
    assert waits == [1.0]


def test_a_bulk_cancel_with_no_key_is_new_only_if_it_would_send_more(operator):
    assert [post(operator, "bulk-cancels", tasks=[BOSS]).json()["repeat"] for _ in range(2)] == [False, True]
    all_are_refused()
    assert [post(operator, "bulk-cancels", tasks=[BOSS]).json()["repeat"] for _ in range(2)] == [False, True]
    assert (requested(), BulkCancel.objects.count()) == (["boss", "boss"], 2)


def test_the_page_and_the_api_have_one_limit_on_the_reason(operator):
    for length, by_page, by_api in (2_001, 400, 400), (2_000, 302, 202):
        assert operator.post("/cancel?agent=worker&task=child", {"reason": "x" * length}).status_code == by_page
        assert post(operator, "cancels", **BOSS, reason="x" * length).status_code == by_api


def test_tracking_can_be_read_back(operator):
    post(operator, "tracking/stop", **BOSS, reason="Gone")
    post(operator, "tracking/follow", agent="worker", taskId="a/b")
    unasked = {"checkedAt": None, "problem": None}
    assert operator.get("/api/v1/tracking", BOSS).json() == {"canAsk": True, "stopped": True, "asking": False} | unasked
    assert operator.get("/api/v1/tracking/followed?agent=worker").json() == {"tasks": [{"taskId": "a/b"} | unasked]}


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        *((path, {"agent": "helper", "taskId": "deep"}, 404) for path in ("ask", "resume", "follow", "unfollow")),
        ("stop", {"agent": "helper", "taskId": "deep", "reason": "Gone"}, 404),
        ("stop", BOSS, 400),
        ("stop", {"agent": "mute", "taskId": "over", "reason": "Gone"}, 409),
        ("follow", {"agent": "worker", "taskId": "nul\0"}, 400),
        *((path, {"agent": "mute", "taskId": "over"}, 422) for path in ("ask", "follow")),
    ],
)
def test_a_refused_change_of_tracking_stores_nothing(sign_in, path, body, status):
    send(ev.task("over", "completed"), agent="mute")
    assert post(sign_in(scope=["worker", "mute"]), f"tracking/{path}", **body).status_code == status
    assert not Follow.objects.exists() and not AuditEntry.objects.exists()

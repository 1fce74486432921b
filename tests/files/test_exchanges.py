"""Saved requests, and logs of printed events."""

import json

import pytest

from tasks.derived import freshness
from tasks.queries import tasks
from tasks.rules.access import COMMAND_LINE
from tasks.services import exports
from tasks.services.imports import import_file
from tasks.services.rebuild import rebuild
from tests.files.importing import document, ingest, lines
from tests.support import events as ev

pytestmark = pytest.mark.django_db

SOURCE = [
    ev.task("u", at=0),
    ev.chunk("u", "a", at=1),
    ev.chunk("u", "b", last=True, at=2),
    ev.status("u", "canceled", at=5),
]


def rpc(id, method, /, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def send(id, *references, method="SendMessage", **more):
    message = {"role": "user", "messageId": f"m{id}", "parts": [{"text": "Shorten it."}], **more}
    return rpc(id, method, message=message | {"referenceTaskIds": references})


def reply(id, task_id, state="completed", at=30, **more):
    task = {"id": task_id, "status": {"state": state, "timestamp": ev.stamp(at)}, **more}
    return {"jsonrpc": "2.0", "id": id, "result": {"task": task}}


def told(data):
    messages = []
    result = import_file(COMMAND_LINE, "test", [data], "worker", lambda *message: messages.append(message))
    return result, messages


def references(task_id, agent="worker"):
    freshness.for_answer()
    return [reference["taskId"] for reference in document(task_id, agent)["references"]]


@pytest.mark.parametrize("method", ["SendMessage", "SendStreamingMessage", "message/send", "message/stream"])
def test_a_request_counts_as_if_the_replys_history_held_it(method):
    request = send(1, "u", method=method, metadata={"taskType": "summary"})
    data = lines(*SOURCE, request, reply(1, "d"), reply(2, "twin", history=[request["params"]["message"]]))
    assert told(data)[1] == []
    freshness.for_answer()
    found, twin = document("d"), document("twin")
    for key in ("references", "type", "startedAt", "endedAt"):
        assert found[key] == twin[key]
    assert [w["level"] for w in found["warnings"]] == [w["level"] for w in twin["warnings"]] == ["likely"]
    assert tasks.get_task("worker", "d", None).task.title == "Shorten it."
    assert ingest(data).added == ingest(b"".join(exports.lines())).added == 0
    rebuild()
    freshness.for_answer()
    assert document("d") == found


def test_replies_are_matched_by_agent_and_id():
    other = {"agent": "other"}
    data = lines(
        *(send(1, "a"), send(2, "b"), send(1, "c") | other),
        *(reply(2, "B"), reply(1, "C") | other, reply(1, "A", "working"), reply(1, "A", at=31)),
        *(send(1, "d"), rpc(3, "GetTask", id="A"), reply(3, "A", at=31), reply(1, "D")),
    )
    assert told(data)[1] == []
    assert [references("A"), references("B"), references("C", "other"), references("D")] == [["a"], ["b"], ["c"], ["d"]]


def test_requests_with_no_task_in_reply():
    error = {"jsonrpc": "2.0", "id": 2, "error": {"code": -32603, "message": "No"}}
    data = lines(send(1, "lost"), rpc(1, "GetTask", id="t"), reply(1, "t", "working"))
    data += lines(send(2, "refused", taskId="t"), error, send(3, "kept", taskId="t"), rpc(4, "Frobnicate"))
    result, messages = told(data)
    assert references("t") == ["kept"] and result.refused == 3
    assert [line for line, _ in messages] == [1, 5, 7] and "save its reply" in messages[0][1]


def test_a_saved_cancel_counts_only_with_a_time():
    timed = rpc(1, "CancelTask", id="timed") | {"time": ev.stamp(22)}
    data = lines(timed, reply(1, "timed", "canceled"), rpc(2, "tasks/cancel", id="not"), reply(2, "not", "canceled"))
    result, [(line, message)] = told(data)
    assert result.clean and line == 3 and '"time"' in message
    assert [document(id)["cancel"]["seconds"] for id in ("timed", "not")] == [8, None]


def test_lines_that_were_once_refused_leave_the_other_keys_alone():
    bad = {"artifactUpdate": {"taskId": "t", "artifact": {"artifactId": "bad", "parts": [{"raw": "?"}]}}}
    rest = [ev.chunk("t", "a"), ev.chunk("t", "a", append=True), ev.spend("t", "1")]
    ingest(lines(*rest))
    assert ingest(lines(send(1, "u", taskId="t"), rpc(1, "GetTask"), bad, *rest)).added == 2
    assert document("t")["spend"][0]["total"] == "1"


@pytest.mark.parametrize(
    ("printed", "advice"),
    [
        ("context_id='c' final=False kind='status-update' metadata={\"a\": 1} task_id='t'", "model_dump_json"),
        ("(Task(artifacts=None, context_id='c', id='t'), None)", "model_dump_json"),
        ("{'contextId': 'c', 'final': False, 'taskId': 't'}", "model_dump_json"),
        ('task {\n  id: "t"\n  status {\n    state: TASK_STATE_WORKING\n  }\n}', "MessageToJson"),
        ("{\n  kind: 'status-update',\n  taskId: 't',\n  status: { state: 'working' }\n}", "JSON.stringify"),
        (f"2026-03-02 10:00:00 INFO {json.dumps(ev.status('t', 'working'))}", "must begin its line"),
        (f"[INFO] event: {json.dumps(ev.status('t', 'working'))}", "must begin its line"),
    ],
)
def test_a_printed_log_is_told_once_what_would_work(printed, advice):
    result, messages = told(f"Starting\n{printed}\n{printed}\n".encode() + lines(ev.task("sound")))
    assert result.added == 1
    assert [line for line, text in messages if advice in text] == [2]

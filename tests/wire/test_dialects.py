"""Every dialect and spelling gives one typed event."""

import json

import pytest

from tasks.rules.content import Part
from tasks.rules.events import Consumed, Message, Snapshot, Status
from tasks.wire.limits import Limits
from tasks.wire.requests import read_request
from tests.support import events as ev
from tests.wire.reading import read

TIME = "2026-03-02T10:00:00Z"
MICROSECONDS = 1_772_445_600_000_000


@pytest.mark.parametrize(
    "event",
    [
        {"statusUpdate": {"taskId": "t", "status": {"state": "TASK_STATE_CANCELED", "timestamp": TIME}}},
        {"statusUpdate": {"taskId": "t", "status": {"state": "TASK_STATE_CANCELLED", "timestamp": TIME}}, "task": None},
        {"kind": "status-update", "taskId": "t", "final": True, "status": {"state": "canceled", "timestamp": TIME}},
        {"status_update": {"task_id": "t", "metadata": {}, "status": {"state": 5, "timestamp": TIME}}},
        {"StatusUpdate": {"TaskId": "t", "Status": {"State": " Cancelled ", "Timestamp": TIME}}},
    ],
)
@pytest.mark.parametrize("wrap", [lambda event: event, lambda event: {"jsonrpc": "2.0", "id": "7", "result": event}])
def test_a_status(event, wrap):
    found = read(wrap(event))
    assert (found.task_id, found.id, found.body) == ("t", None, Status("canceled", MICROSECONDS))
    assert found.digest == read({"taskId": "t", "status": {"timestamp": TIME, "state": "canceled"}}).digest


@pytest.mark.parametrize(
    "state", ["input-required", "input_required", "InputRequired", "TaskState.input_required", "6"]
)
def test_spellings_of_a_state(state):
    assert read({"taskId": "t", "status": {"state": state}}).body == Status("input-required")


def test_the_id_of_a_bare_task_is_not_an_event_id():
    found = read({"kind": "task", "id": "t", "agent": "named", "status": {"state": "working"}})
    assert (found.agent, found.task_id, found.id, found.body) == ("named", "t", None, Snapshot("working"))


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ({"text": "é"}, Part("text", "é".encode())),
        ({"kind": "text", "text": ""}, Part("text", b"")),
        ({"raw": "+/8=", "mediaType": "image/png", "filename": "f"}, Part("raw", b"\xfb\xff", "image/png", "f")),
        ({"raw": "-_8", "text": ""}, Part("raw", b"\xfb\xff")),
        ({"url": "https://x.test/f"}, Part("url", b"https://x.test/f")),
        ({"data": {"b": [1.5, "é"], "a": None}}, Part("data", '{"a":null,"b":[1.5,"é"]}'.encode())),
        ({"data": 0}, Part("data", b"0")),
        ({"kind": "file", "file": {"bytes": "aGk=", "mimeType": "a/b", "name": "f"}}, Part("raw", b"hi", "a/b", "f")),
        ({"kind": "file", "file": {"uri": "u:1"}}, Part("url", b"u:1")),
        ({"file": {"fileWithUri": "u:1", "mime_type": "a/b"}}, Part("url", b"u:1", "a/b")),
        ({"file": {"fileWithBytes": "aGk="}}, Part("raw", b"hi")),
    ],
)
def test_parts(part, expected):
    chunk = read({"taskId": "t", "artifact": {"artifactId": "a", "parts": [part]}, "last_chunk": "true"}).body
    assert (chunk.artifact.parts, chunk.last, chunk.append) == ([expected], True, False)


@pytest.mark.parametrize("parts", ["parts", "content"])
def test_a_message_declares_what_it_rests_on(parts):
    message = {
        "messageId": "m",
        "role": "ROLE_USER",
        parts: [{"text": "Go"}, {"url": "u:1", "metadata": {"agent": "b", "taskId": "u", "artifactId": "a1"}}],
        "referenceTaskIds": ["u", "v", "u"],
        "metadata": {"taskType": "summary", "taskwake": {"resumes": {"agent": "b", "taskId": "u"}}},
    }
    uses = [Consumed("u", "b", "a1"), Consumed("u", "b", resumes=True)]
    expected = Message("m", "user", "Go", ["u", "v"], uses, "summary", has_files=True, own_length=2)

    assert (read({"message": message}).body, read(message).task_id) == (expected, None)
    assert read({"taskId": "t", "status": {"message": message}}).carried == (expected,)
    assert read({"id": "t", "status": {}, "history": [message]}).carried == (expected,)


def test_text_is_made_fit_for_a_database():
    assert read(ev.chunk("t", "a", "a\ud83d\0")).body.artifact.parts[0].data == "a\ufffd\0".encode()
    event = read(ev.cancel_request("t\0", reason="\0\udc00"))
    assert (event.task_id, event.body.reason) == ("t\ufffd", "\ufffd\ufffd")


@pytest.mark.parametrize(("key", "content"), [("content", b'{"n":1}'), ("parts", b'{"data":{"n":1}}')])
def test_a_data_part_is_unwrapped_only_in_a_task_known_to_be_of_legacy_rest(key, content):
    parts = [{"data": {"data": {"n": 1}}}]
    history, artifacts = [{"messageId": "m", key: parts}], [{"artifactId": "a", "parts": parts}]
    event = read({"id": "t", "status": {}, "history": history, "artifacts": artifacts})

    assert event.body.artifacts[0].parts == [Part("data", content)]
    assert read_request(event.raw, "m", Limits()).parts[0].part == {"data": json.loads(content)}


def test_a_numeric_name_survives_protobuf_metadata():
    ours = {"effect": {"kind": "mail", "key": 17.0}}
    assert read(ev.status("t", "working", metadata={"taskwake": ours})).carried[0].key == "17"

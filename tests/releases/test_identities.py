"""A file that an earlier release imported adds nothing when it is imported again, since its events keep their keys."""

import json

import pytest

from tasks.wire.events import read_event
from tasks.wire.files.keys import Keys
from tasks.wire.limits import Limits

PARTS = [
    {"text": "Looking it up"},
    {"data": {"name": "search"}, "metadata": {"adk_type": "function_call"}},
    {"url": "https://example.org/a.pdf"},
]
MESSAGE = {"messageId": "m", "taskId": "t", "role": "ROLE_AGENT", "parts": PARTS}
STATUS = {"state": "TASK_STATE_WORKING", "message": MESSAGE}
RELAYED = {"adk_custom_metadata": {"a2a:task_id": "delegate"}, "taskwake": {"delegated": {"to": {"taskId": "other"}}}}
ARTIFACT = {"artifactId": "a", "parts": [{"text": "Draft"}]}
SPEND = {"model": "m", "provider": "groq", "host": "h", "tokens": {"input": 1}}
USAGE = {"adk_usage_metadata": {"promptTokenCount": 1}, "taskwake": {"spend": SPEND}}
EVENTS = {
    "message": {"message": MESSAGE},
    "snapshot": {"task": {"id": "t", "status": STATUS}},
    "status": {"statusUpdate": {"taskId": "t", "status": STATUS, "metadata": RELAYED}},
    "stamped": {"statusUpdate": {"taskId": "t", "status": STATUS | {"timestamp": "2026-03-02T10:00:00Z"}}},
    "chunk": {"artifactUpdate": {"taskId": "t", "artifact": ARTIFACT, "metadata": RELAYED}},
    "spend": {"spend": {"taskId": "t", **SPEND}},
    "usage": {"artifactUpdate": {"taskId": "t", "artifact": ARTIFACT, "metadata": USAGE}},
}
RELEASED = {
    "spend": "fa433f39f46e8f0443abe9ffd.1",
    "usage": "f284cbc448d69f4ccaf6e847f.1",
    "message": "fec92a93dd31dba500f8e972d.1",
    "snapshot": "fe133bad57812a6d248c572ec.1",
    "status": "f3c4d5c986f3c813193f2f566.1",
    "stamped": "6fcffd15db2ca0a362f1e733",
    "chunk": "fa3a9ede5233aae386b6b9474.1",
}


def identity(name):
    event = read_event(json.dumps(EVENTS[name]).encode(), source="file", agent="worker", limits=Limits())
    Keys({}).give(event)
    return event.key or event.digest


@pytest.mark.parametrize("name", EVENTS)
def test_an_event_is_known_by_the_key_that_the_first_release_gave_it(name):
    assert identity(name) == RELEASED[name]

"""How a `call` event is read: its refusals, its spellings, and stray keys of that name."""

import json

import pytest
from django.conf import settings

from tasks.wire.errors import BadEvent
from tasks.wire.events import read_event, stable_facts
from tests.support import events as ev
from tests.support.recording import send, task


def read(event):
    return read_event(json.dumps(event).encode(), source="file", agent="worker", limits=settings.LIMITS)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"callId": None}, "call.callId: is missing"),
        ({"state": "done"}, 'call.state: "done" is not a state of a call'),
        ({"size": 5}, "call.size: must be an object"),
        ({"size": {"input": -1}}, "call.size.input: must not be negative"),
        ({"size": {"prompt": 1}}, "call.size: has neither input nor output"),
        ({"responseId": "x" * 9999}, "call.responseId: longer than the limit"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(fields, error):
    with pytest.raises(BadEvent, match=error):
        read({"call": {"taskId": "t", "callId": "a", "state": "finished"} | fields})


@pytest.mark.django_db
def test_a_call_in_metadata_and_in_other_spellings():
    body = {"call_id": "a", "state": "IN_FLIGHT"}
    send(ev.status("t", "working", metadata={"taskwake": {"call": [body]}}), {"calls_seen": {"task_id": "u"}})
    assert (task("t")["calls"]["inFlight"], task("u")["calls"]["inFlight"]) == (1, 0)


@pytest.mark.parametrize("stray", [{"callId": "a", "state": "finished", "taskId": "t"}, {"phone": 1}, "yes"], ids=str)
def test_a_key_that_the_first_release_ignored_changes_no_event_and_no_digest(stray):
    chunk = ev.chunk("t", "a")
    update = chunk["artifactUpdate"]
    inside = {"artifactUpdate": update | {"metadata": {"taskwake": {"call": stray, "callsSeen": stray}}}}
    for event in (chunk | {"call": stray}, update | {"call": stray}, {"result": chunk, "callsSeen": stray}, inside):
        assert stable_facts(read(event)) == stable_facts(read(chunk))

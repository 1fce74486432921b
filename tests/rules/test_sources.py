"""Several sources for one task count nothing twice."""

import hashlib
from itertools import permutations

import pytest

from tests.support import events as ev
from tests.support.recording import send, task, usd

pytestmark = pytest.mark.django_db
SPEND = {"taskwake": {"spend": {"amount": "0.2"}}}


def content_is(text, status):
    [artifact] = task("t")["artifacts"]
    return (artifact["sha256"], artifact["status"]) == (hashlib.sha256(text.encode()).hexdigest(), status)


def snapshot(state, text):
    event = ev.task("t", state)
    event["task"]["artifacts"] = [{"artifactId": "x", "parts": [{"text": text}]}]
    return event


def story():
    chunks = [ev.chunk("t", "x", "la", append=n > 0, last=n == 2) for n in range(3)]
    for chunk in chunks:
        chunk["artifactUpdate"]["metadata"] = SPEND
    statuses = [ev.status("t", "working", metadata=SPEND) for _ in range(3)]
    for n in (0, 1):
        statuses[n]["statusUpdate"]["status"]["timestamp"] = ev.stamp(n)
    return [*chunks, *statuses]


def deliver(source, n, event):
    send(event | {"id": f"{source}{n}"} if source in ("reporter", "client") else event, source=source)


@pytest.mark.parametrize(
    "sources", [*permutations(["reporter", "stream", "push"]), ("client", "reporter"), ("file", "push")]
)
@pytest.mark.parametrize("in_step", [True, False])
def test_one_story_told_by_several(sources, in_step):
    deliveries = [(source, n, event) for source in sources for n, event in enumerate(story())]
    for delivery in sorted(deliveries, key=lambda d: d[1]) if in_step else deliveries:
        deliver(*delivery)
    assert content_is("lalala", "whole")
    assert usd("t")["total"] == "1.2"


def test_a_push_that_repeats_itself_yields_to_the_stream():
    for event in story():
        send(event, source="stream")
        send(event, event, source="push")
    assert content_is("lalala", "whole")
    assert usd("t")["total"] == "1.2"


def test_a_stream_that_joins_late_does_not_spoil_what_push_has_whole():
    send(ev.chunk("t", "x", "a"), ev.chunk("t", "x", "b", append=True), source="push")
    send(ev.chunk("t", "x", "b", append=True), ev.chunk("t", "x", "c", append=True, last=True), source="stream")
    send(ev.chunk("t", "x", "c", append=True, last=True), source="push")
    assert content_is("abc", "whole")


def test_content_joined_in_mid_stream_is_unverified_until_the_final_snapshot():
    send(snapshot("working", "ab"), ev.chunk("t", "x", "b", append=True), source="stream")
    send(ev.chunk("t", "x", "c", append=True, last=True), ev.status("t", "canceled"), source="stream")
    assert task("t")["artifacts"][0]["unverified"]
    send(snapshot("canceled", "abc"), source="poll")
    assert content_is("abc", "whole")
    assert not task("t")["artifacts"][0]["unverified"]


def test_a_snapshot_takes_over_from_a_closed_stream_but_not_from_a_reporter():
    for task_id, source in (("t", "stream"), ("r", "reporter")):
        send(ev.chunk(task_id, "x", "a"), source=source)
        send(ev.stream_closed(task_id), source="stream")
        send({"task": snapshot("working", "ab")["task"] | {"id": task_id}}, source="poll")
    assert [task(task_id)["artifacts"][0]["bytes"] for task_id in "tr"] == [2, 1]

"""ADK for Go appends every call to one artifact. The events are written from its source."""

import pytest

from tests.support import events as ev
from tests.usage.helpers import artifact, figures, gemini, send, snapshot

pytestmark = pytest.mark.django_db


def call(input, output, at=None, partial=False, inside=None):
    metadata = {"adk_partial": partial, "adk_usage_metadata": gemini(input, output)}
    body = {"taskId": "t", "artifact": artifact("out", inside), "append": True, "metadata": metadata}
    return ev.event("artifactUpdate", body, at)


def test_equal_calls_are_two_and_partial_events_are_none():
    send(call(100, 4, partial=True), call(100, 10), call(100, 10), call(50, 5))
    assert figures()[:2] == (250, 25)


@pytest.mark.parametrize("sources", [("stream", "push"), ("push", "stream")])
def test_two_sources_tell_of_the_same_calls(sources):
    for source in sources:
        send(call(100, 10), call(100, 10), call(120, 10), source=source)
    assert figures()[:2] == (320, 30)


def test_usage_on_an_artifact_is_one_call_wherever_it_is_repeated():
    usage = {"adk_usage_metadata": gemini(100, 10)}
    send(call(100, 10, at=1, inside=usage), snapshot(2, artifacts=[artifact("out", usage)]))
    assert figures()[:2] == (100, 10)

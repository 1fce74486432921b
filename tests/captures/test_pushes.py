"""What real servers posted to a webhook, and the references in their streams."""

import json
from pathlib import Path

import pytest

from tasks.derived import derive
from tasks.eventlog.record import Batch, record
from tasks.queries import report, tasks
from tasks.rules.events import PUSH, Message
from tasks.wire.batches import read_batch
from tasks.wire.limits import Limits
from tests.files.importing import document, events_of
from tests.support import events as ev

RECORDED = Path(__file__).parent / "recorded"
ALL = dict.fromkeys(("a1", "a2", "a3", "a4", "a5"), "whole")
STOPPED = {"a1": "whole", "a2": "whole", "a3": "cut"}
WOUND_DOWN = {"a1": "whole", "a2": "whole", "a3": "whole", "a4": "cut"}


def pushed(name):
    for body in (RECORDED / f"{name}.jsonl").read_bytes().splitlines():
        incoming = read_batch(body, agent="pusher", limits=Limits())
        (event,) = incoming.events
        assert (event.source, event.id, incoming.warnings) == (PUSH, None, [])
        record(Batch([event]))
    derive.catch_up()
    return report.documents([tasks.get_task("pusher", event.task_id, None)], None)[0]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("name", "state", "artifacts"),
    [
        ("a2a-sdk-1.4.1/push-complete", "completed", ALL),
        ("a2a-sdk-1.4.1/push-cancel-immediate", "canceled", STOPPED),
        ("a2a-sdk-1.4.1/push-cancel-window", "canceled", WOUND_DOWN),
        # The forced cancel is never pushed.
        ("a2a-sdk-1.4.1/push-cancel-flag", "working", STOPPED | {"a3": "open"}),
        ("a2a-js-sdk-1.3.0/push-complete", "completed", ALL),
        ("a2a-js-sdk-1.3.0/push-cancel-immediate", "canceled", STOPPED),
        ("a2a-js-sdk-1.3.0/push-cancel-window", "canceled", WOUND_DOWN),
        ("a2a-js-sdk-1.3.0/push-cancel-flag", "canceled", WOUND_DOWN),
        ("a2a-sdk-0.3.26/push-complete", "completed", ALL),
        # Whole tasks are pushed, and those do not say which artifacts are finished.
        ("a2a-sdk-0.3.26/push-cancel-window", "canceled", dict.fromkeys(WOUND_DOWN, "unknown")),
        ("a2a-sdk-0.3.26/push-cancel-immediate", "working", dict.fromkeys(STOPPED, "open")),
    ],
)
def test_pushes_give_what_they_can_know(name, state, artifacts):
    task = pushed(name)
    assert task["state"] == state
    assert {artifact["artifactId"]: artifact["status"] for artifact in task["artifacts"]} == artifacts


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("mode", "third"),
    [
        ("window", (15, False)),  # Its copies come after lastChunk or the end, where they can be told.
        ("flag", (20, True)),  # One comes straight after its original, as an equal new chunk would.
    ],
)
def test_chunks_pushed_twice_count_once_or_leave_the_content_unverified(mode, third):
    task = pushed(f"a2a-js-sdk-1.3.0/push-cancel-{mode}")
    contents = [(artifact["bytes"], artifact["unverified"]) for artifact in task["artifacts"]]
    assert contents == [(15, False), (15, False), third, (5, False)]
    assert "active_after_cancel" not in task["checks"]


@pytest.mark.django_db
def test_equal_pushed_chunks_are_two_until_the_last_chunk():
    paid = {"metadata": {"taskwake": {"spend": {"amount": "1"}}}}
    for append, last in ((False, False), (True, False), (True, True), (True, True)):
        sent = {"artifactUpdate": ev.chunk("t", "a", "ha", append=append, last=last)["artifactUpdate"] | paid}
        record(Batch(read_batch(json.dumps(sent), agent="worker", limits=Limits()).events))

    task = document("t")
    assert (task["artifacts"][0]["bytes"], task["spend"][0]["total"]) == (6, "3")


@pytest.mark.parametrize("sdk", ["a2a-sdk-1.4.1", "a2a-sdk-0.3.26", "a2a-js-sdk-1.3.0"])
def test_references_are_read_from_the_history(sdk):
    first = events_of((RECORDED / sdk / "followup-stream.sse").read_bytes())[0]

    (message,) = [fact for fact in first.carried if type(fact) is Message]
    assert message.role == "user"
    assert message.references[1:] == ["no-such-task"]

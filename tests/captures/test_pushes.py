"""What real servers posted to a webhook, and the references in their streams."""

from pathlib import Path

import pytest

from tasks.rules.events import PUSH, Message
from tasks.store import queries, report
from tasks.store.record import Batch, record
from tasks.wire.batches import read_batch
from tasks.wire.limits import Limits
from tests.files.importing import events_of

RECORDED = Path(__file__).parent / "recorded"
ALL = dict.fromkeys(("a1", "a2", "a3", "a4", "a5"), "whole")
STOPPED = {"a1": "whole", "a2": "whole", "a3": "cut"}
WOUND_DOWN = {"a1": "whole", "a2": "whole", "a3": "whole", "a4": "cut"}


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
    for body in (RECORDED / f"{name}.jsonl").read_bytes().splitlines():
        incoming = read_batch(body, agent="pusher", limits=Limits())
        (event,) = incoming.events
        assert (event.source, event.id, incoming.warnings) == (PUSH, None, [])
        record(Batch([event]))

    (task,) = report.documents([queries.get_task("pusher", event.task_id, None)], None)
    assert task["state"] == state
    assert {artifact["artifactId"]: artifact["status"] for artifact in task["artifacts"]} == artifacts


@pytest.mark.parametrize("sdk", ["a2a-sdk-1.4.1", "a2a-sdk-0.3.26", "a2a-js-sdk-1.3.0"])
def test_references_are_read_from_the_history(sdk):
    first = events_of((RECORDED / sdk / "followup-stream.sse").read_bytes())[0]

    (message,) = [fact for fact in first.carried if type(fact) is Message]
    assert message.role == "user"
    assert message.references[1:] == ["no-such-task"]

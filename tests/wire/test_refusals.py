"""A refusal names the field and the cause."""

import json

import pytest

from tests.support import events as ev
from tests.wire.reading import read, refusal


@pytest.mark.parametrize(
    ("event", "error"),
    [
        ([], "an event must be a JSON object, not a list"),
        ({"spend": 5}, "spend: must be an object, not 5"),
        ({"spend": {"amount": 1}}, "spend.taskId: is missing"),
        (ev.spend("t"), "spend: has neither an amount nor tokens"),
        (ev.spend("t", True), "spend.amount: must be a number, not true"),
        (ev.spend("t", "NaN"), 'spend.amount: must be a number, not "NaN"'),
        (ev.spend("t", "1e30"), 'spend.amount: "1e30" is above the amount limit of 1,000,000,000'),
        (
            ev.spend("t", "1,250"),
            'spend.amount: "1,250" is ambiguous: write a decimal point and no thousands separator',
        ),
        (ev.spend("t", tokens={"input": 1.5}), "spend.tokens.input: must be a whole number, not 1.5"),
        (ev.consumed("t", "u"), "consumed.from.artifactId: is missing, and resumes is not true"),
        (ev.effect("t", ""), "effect.kind: is empty"),
        (ev.task("t" * 513), "task.id: longer than the limit of 512 characters"),
        (ev.chunk("t", ""), "artifactUpdate.artifact.artifactId: is empty"),
        (ev.chunk("t", "a", append="maybe"), 'artifactUpdate.append: must be true or false, not "maybe"'),
        (ev.task("t") | ev.spend("t", 1), "an event has one body, but this has spend and task"),
        ({"jsonrpc": "2.0", "method": "GetTask"}, 'a request ("GetTask"), not an event'),
    ],
)
def test_the_exact_error(event, error):
    assert refusal(event) == error


def test_an_unknown_state_is_not_guessed():
    assert refusal(ev.status("t", "done")).startswith(
        'statusUpdate.status.state: "TASK_STATE_DONE" is not a task state'
    )


def test_limits_are_inclusive():
    nested = ev.stream_closed("t") | {"extra": json.loads("[" * 99 + "]" * 99)}
    assert read(nested).task_id == "t"
    assert refusal(nested, nesting=99) == "nested deeper than the nesting limit of 99 levels"

    referring = ev.task("t", references="abc")
    assert read(referring, references=3).carried[0].references == ["a", "b", "c"]
    assert refusal(referring, references=2) == "task.history[0].referenceTaskIds: more than the limit of 2 references"

"""Model-labelled cases, and recordings of a real Google ADK agent."""

import json
from pathlib import Path

import pytest
from django.core.management import call_command

from tasks.queries import tasks
from tests.usage.helpers import document, figures, send, trace

pytestmark = pytest.mark.django_db
HERE = Path(__file__).parent


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("path", sorted(HERE.glob("cases/*.jsonl")), ids=lambda path: path.stem)
def test_case(path):
    case = json.loads(path.with_suffix(".case.json").read_text())
    for command in case.get("setup", []):
        call_command(*command)
    send(*lines(path), agent="captured")
    for name, want in case["tasks"].items():
        agent, task_id = name.split("/")
        got = document(task_id, agent)
        assert want.get("tokens", {}).items() <= (got["tokens"] or {}).items()
        if "spend" in want:
            assert [entry["currency"] for entry in got["spend"]] == list(want["spend"])
            assert all(want["spend"][entry["currency"]].items() <= entry.items() for entry in got["spend"])


@pytest.mark.parametrize("executor", ["legacy", "new"])
@pytest.mark.parametrize("order", ["events", "spans", "events spans", "spans events"])
def test_adk_events_and_spans_tell_of_the_same_calls(executor, order):
    events = lines(HERE / f"adk/{executor}.jsonl")
    for source in order.split():
        if source == "events":
            send(*events)
        else:
            assert trace(body=(HERE / f"adk/{executor}.spans.json").read_bytes()) == []
    # Only spans name the model: 250 fresh tokens at 0.30, 50 cached at 0.03 and 37 out at 2.50.
    money = (0, "0.000169") if "spans" in order else (337, None)
    assert figures(events[0]["task"]["id"]) == (300, 37, *money)


def test_adk_tool_calls_are_labelled():
    events = lines(HERE / "cases/adk-new-plain.jsonl")
    send(*events)
    outputs = tasks.get_task("worker", events[0]["task"]["id"], None).task.artifacts.values()
    assert [output.tool_call for output in outputs] == [True, True, False]

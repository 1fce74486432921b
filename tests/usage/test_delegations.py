"""Delegations that nobody declared: in ADK's metadata, and in traces."""

import json
from itertools import permutations

import pytest
from django.conf import settings

from tasks.models.derived import EdgeRow
from tasks.models.prices import SpanRow
from tasks.rules.units import ALWAYS
from tasks.services.rebuild import rebuild
from tasks.wire.events import read_event
from tests.support import events as ev
from tests.support.recording import report, time_at
from tests.usage.helpers import artifact, delivered, said, send, snapshot, span, trace, update

pytestmark = pytest.mark.django_db
SERVER, CLIENT = 2, 3
SEND = {"a2a.method.name": "SendStreamingMessage"}
NAMED = {"adk_custom_metadata": json.dumps({"a2a:task_id": "w", "a2a:response": {"id": "other"}})}


def edges():
    """Each task's references, which a rebuild without the spans must not change."""

    def read():
        return {
            "/".join(key): [f"{to['agent']}/{to['taskId']}" for to in task["references"]]
            for key, task in report().items()
        }

    live = read()
    SpanRow.objects.all().delete()
    rebuild()
    assert read() == live
    return live


def times():
    return set(EdgeRow.objects.values_list("delegated_at", flat=True))


@pytest.mark.parametrize(
    "event",
    [
        update(1, NAMED),
        update(1, message="m", inside=NAMED),
        update(1, {"adk_custom_metadata": {"a2a:task_id": "w"}}),
        delivered(1, "a", NAMED),
        snapshot(1, NAMED),
        snapshot(1, history=[said("m", NAMED)]),
        snapshot(1, artifacts=[artifact("a", NAMED)]),
    ],
)
def test_adk_names_its_delegate(event):
    send(event, agent="boss")
    send(ev.task("w", at=0))
    assert edges() == {"boss/t": ["worker/w"], "worker/w": []}
    assert None not in times()


@pytest.mark.parametrize(
    "custom",
    ['{"a2a:task_id": ', '["a2a:task_id"]', {"a2a:task_id": 7}, {"a2a:task_id": "t"}, "[" * 9999 + "a2a:task_id", 3],
    ids=range(6),
)
def test_odd_metadata_costs_nothing(custom):
    send(update(1, {"adk_custom_metadata": custom}, state="completed"))
    assert (edges(), report()["worker", "t"]["state"]) == ({"worker/t": []}, "completed")


def test_a_callers_message_is_not_the_agents_word():
    send(snapshot(1, history=[said("m", NAMED) | {"role": "ROLE_USER"}]))
    assert edges() == {"worker/t": []}


def test_a_delegation_first_seen_in_a_poll_may_be_much_older():
    send(snapshot(60, NAMED), source="poll")
    assert times() == {ALWAYS}


def test_an_event_that_an_older_version_stored_is_still_a_duplicate(monkeypatch):
    def digest():
        return read_event(
            json.dumps(update(1, NAMED)).encode(), source="file", agent="a", limits=settings.LIMITS
        ).digest

    now = digest()
    monkeypatch.setattr("tasks.wire.events.delegations", lambda *_: [])
    assert digest() == now


@pytest.mark.parametrize("named", ["w", None], ids=["sdk", "http"])
@pytest.mark.parametrize("order", list(permutations(range(4))), ids=str)
def test_one_tasks_span_under_anothers_in_any_order_and_however_often(order, named):
    chain = [
        ("boss", span(1, task="t", kind=SERVER, extra=SEND)),
        ("boss", span(2, 1, task=named, kind=CLIENT, extra=SEND if named else {})),
        ("worker", span(3, 2, kind=SERVER)),
        ("worker", span(4, 3, task="w", tokens=(100, 10), kind=CLIENT)),
    ]
    for agent, sent in [chain[index] for index in order * 2]:
        trace(sent, agent=agent)
    assert edges() == {"boss/t": ["worker/w"], "worker/w": []}


def test_the_callers_spans_are_enough():
    trace(span(1, task="t"), span(2, 1, task="w", kind=CLIENT, extra=SEND), span(3, 2, tokens=(5, 1)), agent="boss")
    send(ev.task("w", at=0))
    assert edges() == {"boss/t": ["worker/w"], "worker/w": []}
    assert report()["boss", "t"]["tokens"]["input"] == 5


def test_a_client_that_is_no_task_delegates_nothing():
    trace(span(1), span(2, 1, task="w", kind=CLIENT, extra=SEND), span(4, 2, tokens=(5, 1)), agent="script")
    trace(span(3, 2, task="w", kind=SERVER, extra=SEND))
    assert edges() == {}


@pytest.mark.parametrize("method", ["GetTask", "CancelTask", "SubscribeToTask", "tasks/get"])
def test_asking_about_a_task_is_no_delegation(method):
    asks = {"a2a.method.name": method}
    trace(span(1, task="t"), span(2, 1, task="w", kind=CLIENT, extra=asks), agent="boss")
    trace(span(3, 2, task="w", kind=SERVER, extra=asks), span(4, 3, task="w"), span(5, 2, task="w"))
    assert edges() == {}


def test_each_task_delegates_only_to_the_next():
    trace(span(3, 2, task="c"), agent="third")
    trace(span(1, task="a"), agent="first")
    trace(span(2, 1, task="b"), agent="second")
    send(ev.task("c", at=0), agent="third")
    assert edges() == {"first/a": ["second/b"], "second/b": ["third/c"], "third/c": []}


def test_an_agent_cannot_tie_anothers_task_to_a_third():
    trace(span(1, task="t"), agent="boss")
    trace(span(2, 1, task="someone-elses", kind=CLIENT, extra=SEND))
    assert edges() == {}


def test_a_delegates_wrong_clock_does_not_time_its_caller():
    trace(span(1, task="t", during=(0, 9)), span(2, 1, kind=CLIENT, during=(3, 5)), agent="boss")
    trace(span(3, 2, task="w", during=(-7200, -7199)))
    assert times() == {time_at(3)}


def test_a_ring_of_parents_across_agents_ends():
    trace(span(1, 2), agent="boss")
    trace(span(2, 1), span(3, 2, task="w"))
    assert edges() == {}

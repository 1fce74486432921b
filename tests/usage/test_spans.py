"""Which spans are charged, and to which task."""

import json
from itertools import permutations

import pytest

from tasks import clock
from tasks.eventlog import health, spans
from tasks.models.agents import Agent
from tasks.models.prices import SpanRow
from tasks.rules.spans import ORPHAN
from tasks.services import agents
from tests.support import events as ev
from tests.usage.helpers import TRACE, adk, delivered, document, figures, gemini, price, send, span, trace, update

pytestmark = pytest.mark.django_db
CHAT = {"gen_ai.operation.name": "chat"}


@pytest.mark.parametrize("order", list(permutations(range(4))), ids=str)
def test_a_wrapped_call_counts_once_in_any_order_and_however_often(order):
    chain = [
        span(1, task="t"),
        span(2, 1, tokens=(300, 30)),
        span(3, 2, tokens=(100, 10)),
        span(4, 2, tokens=(200, 20)),
    ]
    for index in order * 2:
        trace(chain[index])
    assert figures()[:2] == (300, 30)


def test_an_agents_sum_is_not_a_call():
    trace(span(1, task="t", tokens=(999, 99), extra={"gen_ai.operation.name": "invoke_agent"}))
    trace(span(2, 1, tokens=(100, 10)))
    assert figures()[:2] == (100, 10)


def test_a_call_made_by_a_tool_does_not_hide_the_call_that_asked_for_the_tool():
    tool = span(3, 2, extra={"gen_ai.operation.name": "execute_tool"})
    trace(span(4, 3, tokens=(5, 1), extra=CHAT), tool, span(2, 1, tokens=(100, 10), extra=CHAT), span(1, task="t"))
    assert figures()[:2] == (105, 11)


def test_the_nearest_ancestor_decides_even_if_it_comes_last():
    trace(span(1, task="outer"), span(3, 2, tokens=(100, 10)))
    trace(span(2, 1, task="t"))
    assert (figures()[:2], figures("outer")) == ((100, 10), (None, None, None, None))


def test_a_graphs_node_is_no_task():
    trace(span(3, 2, tokens=(100, 10)), span(2, 1, extra={"gen_ai.task.id": "node"}))
    trace(span(1, task="t"))
    assert (figures()[:2], document("node"), document()["references"]) == ((100, 10), None, [])


def test_gen_ai_task_id_counts_once_the_task_is_known():
    label = {"gen_ai.task.id": "t"}
    trace(span(2, 1, tokens=(100, 10)), span(1, extra=label))
    assert document() is None
    send(update(0))
    trace(span(3, tokens=(5, 1), extra=label))
    assert figures()[:2] == (105, 11)


def test_spans_join_only_their_own_trace_and_agent():
    trace(span(2, 1, tokens=(100, 10)))
    trace(span(1, task="t", trace="cd" * 16))
    trace(span(1, task="t"), agent="other")
    assert document() is None and document(agent="other") is None


def test_old_and_new_names_are_alternatives():
    names = {"prompt_tokens": 100, "input_tokens": 100, "completion_tokens": 10, "cache_creation.input_tokens": 40}
    models = {"gen_ai.request.model": "alias", "gen_ai.response.model": "claude-sonnet-4-5"}
    trace(span(1, task="t", extra={f"gen_ai.usage.{name}": count for name, count in names.items()} | models))
    assert figures() == (100, 10, 0, "0.00048")  # 60 at 3, 40 at 3.75, 10 at 15


def test_a_span_is_charged_over_its_own_time():
    agents.save("worker", model="house")
    price()
    send(update(0), ev.cancel_request("t", at=10), update(20, state="canceled"))
    calls = {(1, 2): 1, (9, 11): 20, (12, 13): 300, (21, 22): 4000}
    trace(*(span(size, task="t", tokens=(size, 0), during=during) for during, size in calls.items()))
    parts = document()["spend"][0]
    assert [parts[name] for name in ("before", "uncertain", "window", "after")] == ["0.001", "0.02", "0.3", "4"]


def test_a_leaf_inside_adks_span_is_adks_call_and_prices_it_where_it_was_made():
    price()
    send(update(0), update(1, adk("a", 100, 10)), ev.cancel_request("t", at=1.5), update(5, state="canceled"))
    leaf = span(3, 2, tokens=(100, 10), during=(0.5, 2), extra={"gen_ai.request.model": "house"})
    trace(leaf, span(2, 1, tokens=(100, 10), extra={"gcp.vertex.agent.event_id": "a"}), span(1, task="t"))
    assert figures() == (100, 10, 0, "0.12")
    assert document()["spend"][0]["window"] == "0"


def test_spans_overlap_calls_that_have_no_id():
    send(delivered(1, "a", {"kagent.dev/a2a/usage": gemini(100, 10)}))
    trace(span(1, task="t", tokens=(100, 10), extra={"gcp.vertex.agent.event_id": "a"}))
    assert figures()[:3] == (100, 10, 110)


def test_a_ring_of_parents_ends():
    trace(span(1, 2, tokens=(1, 1)), span(2, 3), span(3, 2), span(4, 4, task="t", tokens=(100, 10)))
    assert figures()[:2] == (100, 10)


def test_waiting_spans_are_bounded_and_their_loss_is_told(monkeypatch):
    told = []
    monkeypatch.setattr(spans, "MOST_KEPT", 3)
    monkeypatch.setattr(health, "refused", lambda *note: told.append(note))
    for number in range(2, 7):
        trace(span(number, 1, tokens=(number, 0)))
    assert (SpanRow.objects.count(), told) == (3, [("worker", spans.NO_TASK)] * 2)
    trace(span(1, task="t"))
    assert figures()[0] == 4 + 5 + 6
    trace(span(9), received=clock.now() + spans.KEPT_FOR + 1)
    assert (SpanRow.objects.count(), len(told)) == (1, 2)


def answered(id, **more):
    return CHAT | {"gen_ai.response.id": id, "gen_ai.request.model": "house"} | more


@pytest.mark.parametrize("order", list(permutations(range(4))), ids=str)
def test_spans_of_one_response_are_one_call_in_any_order(order):
    price()
    calls = [span(n, 1, tokens=(100, 10), extra=answered(id)) for n, id in ((2, "a"), (3, "a"), (4, "b"))]
    for index in order:
        trace([span(1, task="t"), *calls][index])
    assert figures() == (200, 20, 0, "0.24")


def test_a_server_that_reuses_its_ids_loses_no_call():
    trace(*(span(n, task="t", tokens=(n, 1), extra=answered("chatcmpl-7")) for n in (100, 200)))
    assert figures()[:2] == (300, 2)


def test_a_sums_response_id_does_not_join_the_calls_inside_it():
    calls = span(3, 2, tokens=(100, 10)), span(4, 2, tokens=(200, 20))
    trace(*calls, span(2, task="t", tokens=(300, 30), extra=answered("last")))
    assert figures()[:2] == (300, 30)


@pytest.mark.parametrize("parent", [1, 2], ids=["beside", "inside"])
def test_the_cost_that_another_span_of_the_call_states_wins(parent):
    price()
    stated = span(2, 1, tokens=(100, 10), during=(1, 3), extra=answered("a", **{"operation.cost": "0.01"}))
    trace(span(3, parent, tokens=(100, 10), extra=answered("a")), stated, span(1, task="t"))
    assert figures() == (100, 10, 0, "0.01")


def test_a_stated_cost_pays_only_for_its_own_call():
    trace(span(1, task="t", tokens=(100, 10)))
    trace(span(2, task="t", tokens=(5, 1), during=(3, 4), extra={"gen_ai.usage.cost": "0.5"}))
    trace(span(3, task="t", during=(5, 6), extra=CHAT | {"gen_ai.usage.cost": "0.25"}))
    assert figures() == (105, 11, 110, "0.75")


def test_a_call_with_no_usage_is_told_once():
    call, root = span(2, 1, extra=CHAT), span(1, task="t")
    told = [trace(one) for one in (call, root, call)]
    assert told == [[], ["A model span has no usage, so its call is not counted."], []]
    assert trace(span(9), received=clock.now() + spans.KEPT_FOR + 1) == []


@pytest.mark.parametrize("before", [ev.cancel_request("t", at=1), ev.status("t", "canceled", at=1), ev.calls_seen("t")])
def test_the_span_of_a_call_that_was_aborted_or_is_seen_is_no_fault(before):
    send(before)
    assert trace(span(2, 1, extra=CHAT), span(1, task="t")) == []


@pytest.mark.parametrize("code", [2, "STATUS_CODE_ERROR"])
def test_the_span_of_a_call_that_failed_is_no_fault(code):
    assert trace(span(2, task="t", extra=CHAT) | {"status": {"code": code}}) == []


@pytest.mark.parametrize("counted", [2, 3], ids=["around", "inside"])
def test_a_call_is_not_missed_if_a_span_around_or_inside_it_has_the_usage(counted):
    calls = [span(n, n - 1, tokens=(100, 10) if n == counted else None, extra=CHAT) for n in (3, 2)]
    assert [trace(one) for one in (*calls, span(1, task="t"))] == [[], [], []]
    assert figures()[:2] == (100, 10)


def test_a_trace_that_names_no_task_is_told_at_once_and_only_once():
    call = span(2, 1, tokens=(100, 10))
    assert [trace(call), trace(span(1)), trace(call)] == [[], [ORPHAN], []]
    assert trace(span(9), received=clock.now() + spans.KEPT_FOR + 1) == []


def test_a_span_that_the_first_release_stored_is_still_charged():
    agent, key = Agent.objects.create(name="worker"), f"{TRACE}-{{:016x}}".format
    stored = {"key": key(2), "parent": key(1), "tokens": {"input": 100, "output": 10}, "is_call": True, "end": 5}
    row = {"key": key(2), "span": json.dumps(stored).encode(), "awaits": key(1), "received_at": clock.now()}
    SpanRow.objects.create(agent=agent, **row)
    trace(span(1, task="t"))
    assert figures()[:2] == (100, 10)

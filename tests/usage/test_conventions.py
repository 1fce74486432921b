"""Each framework's usage is read, and counted once."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.rules.provenance import provenance
from tasks.services import agents
from tasks.wire import usage
from tests.support import events as ev
from tests.usage.helpers import (
    adk,
    artifact,
    charges,
    delivered,
    document,
    figures,
    gemini,
    price,
    said,
    send,
    snapshot,
    update,
)

pytestmark = pytest.mark.django_db
KAGENT_TOTAL = "https://kagent.dev/extensions/usage/v1"
PROTOLABS = "https://proto-labs.ai/a2a/ext/cost-v1"


@pytest.fixture
def priced():
    agents.save("worker", model="house")
    price()


def test_adk_input_has_tool_prompts_and_output_has_thoughts(priced):
    counts = {"promptTokenCount": 100.0, "toolUsePromptTokenCount": "20", "candidatesTokenCount": 5}
    counts |= {"thoughtsTokenCount": 7}
    send(update(1, {"adk_event_id": "a", "adk_usage_metadata": counts | {"totalTokenCount": 132}}))
    send(update(2, {"adk_event_id": "b", "adk_usage_metadata": counts}))
    assert figures() == (240, 24, 0, "0.288")
    assert provenance(charges()[0]) == (
        "Google ADK, one model call: priced at your price for house (the agent's default model)"
    )


def test_adk_call_is_one_on_update_message_and_history_and_not_read_from_the_task():
    call = adk("a", 100, 10)
    send(update(1, call, message="m", inside=call), snapshot(2, adk("wrong", 100, 10), history=[said("m", call)]))
    assert figures() == (100, 10, 110, None)


def test_a_call_begins_at_the_previous_calls_last_reading(priced):
    send(update(0), update(1, adk("a", 100, 0)), ev.cancel_request("t", at=2))
    send(update(3, adk("b", 20, 0)), update(4, adk("c", 3, 0)), update(5, state="canceled"))
    parts = document()["spend"][0]
    assert (parts["before"], parts["uncertain"], parts["window"]) == ("0.1", "0.02", "0.003")


def test_old_kagent_skips_partials_and_the_final_repeat():
    call = {"kagent_usage_metadata": gemini(100, 10)}
    partial = {"kagent_usage_metadata": gemini(100, 4), "kagent_adk_partial": True}
    send(
        update(1, partial, message="p", inside=partial),
        update(2, call, message="m1", inside=call),
        update(3, call, message="m2", inside=call),  # Equal figures, another call.
        update(4, call, state="completed"),
        snapshot(5, call, history=[said("p", partial), said("m1", call), said("m2", call)]),
    )
    assert figures() == (200, 20, 220, None)


@pytest.mark.parametrize("state", ["input-required", "TASK_STATE_AUTH_REQUIRED", "failed"])
def test_old_kagent_repeats_the_last_call_whenever_a_run_stops(state):
    call = {"kagent_usage_metadata": gemini(100, 10)}
    send(update(1, call, message="m1", inside=call), update(2, call, state=state, message="ask"))
    assert figures()[:2] == (100, 10)


def test_kagent_total_adds_only_what_its_calls_lack(priced):
    first = {"kagent.dev/a2a/usage": gemini(100, 10)}
    total = {KAGENT_TOTAL: {"inputTokens": 300, "outputTokens": 25, "reasoningTokens": 5}}
    send(delivered(1, "a", first), delivered(2, "a", first), update(3, total, state="canceled"))
    send(snapshot(4, total, "canceled", artifacts=[artifact("a", first)]))
    assert figures() == (300, 30, 0, "0.36")
    assert [(charge.origin, charge.input) for charge in charges()] == [("kagent", 100), ("kagent-total", 200)]


def test_kagent_total_names_the_models_that_price_its_calls():
    price()
    share = {"model": "house", "inputTokens": 100, "outputTokens": 10}
    total = {KAGENT_TOTAL: {"inputTokens": 150, "outputTokens": 10, "models": [share]}}
    send(delivered(1, "a", {"kagent.dev/a2a/usage": gemini(100, 10)}), update(2, total, state="completed"))
    assert figures() == (150, 10, 50, "0.12")


def test_opencode(priced):
    counts = {"input_tokens": 100, "output_tokens": 10, "reasoning_tokens": 5, "cost": 0.0123}
    total = {"shared": {"usage": counts | {"cache_tokens": {"read_tokens": 40, "write_tokens": 2}}}}
    send(update(1, total, state="completed"), snapshot(2, total))
    assert figures() == (142, 15, 0, "0.0123")
    assert provenance(charges()[0]) == "opencode-a2a, task total: amount given by the agent"


@pytest.mark.parametrize(("cost", "total"), [({"costUsd": 0.5}, "0.5"), ({}, "0.12")])
def test_protolabs(priced, cost, total):
    report = {PROTOLABS: {"usage": {"input_tokens": 100, "output_tokens": 10}, **cost}}
    send(delivered(1, "a", report), snapshot(2, artifacts=[artifact("a", report)]))
    assert figures() == (100, 10, 0, total)


def test_inference_gateway():
    send(snapshot(1, {"usage": {"prompt_tokens": 100, "completion_tokens": 10}}, "working"))
    send(snapshot(2, {"usage": {"prompt_tokens": 250, "completion_tokens": 30}}))
    assert figures() == (250, 30, 280, None)


def test_spend_events_add_to_a_frameworks_usage(priced):
    send(update(1, adk("a", 100, 10)), ev.spend("t", "1", at=2))
    assert figures() == (100, 10, 0, "1.12")


@pytest.mark.parametrize("path", ["cost.usd", "https://x.example/ext.usd"])
def test_spend_total_charges_each_rise(path):
    agents.save("worker", spend_total=path)
    key = path.removesuffix(".usd")
    readings = [update(at, {key: {"usd": value}}) for at, value in enumerate([0.1, "0.3", 0.2, "n/a", -1, True])]
    send(*readings, snapshot(9, {key: {"usd": 0.35}}))
    assert [charge.amount for charge in charges()] == [100_000_000, 200_000_000, 50_000_000]


def test_a_cost_that_was_summed_in_floats_is_read():
    agents.save("worker", spend_total="usd")
    send(update(1, {"usd": 0.1 + 0.2}))
    send(update(1, {"shared": {"usage": {"cost": 0.1 + 0.2}}}), agent="opencode")
    send(update(1, {PROTOLABS: {"costUsd": 0.1 + 0.2}}), agent="protolabs")
    assert [figures(agent=agent)[3] for agent in ("worker", "opencode", "protolabs")] == ["0.3"] * 3


def test_spend_total_is_found_on_an_updates_artifact_or_message():
    agents.save("worker", spend_total="usd")
    on_artifact, on_message = ev.chunk("t", "a", at=1), update(2, message="m", inside={"usd": 0.3})
    on_artifact["artifactUpdate"]["artifact"]["metadata"] = {"usd": 0.1}
    send(on_artifact, on_message)
    assert [charge.amount for charge in charges()] == [100_000_000, 200_000_000]


def test_spend_total_pays_for_the_frameworks_tokens(priced):
    agents.save("worker", spend_total="usd")
    send(update(1, adk("a", 100, 10)))
    assert figures() == (100, 10, 110, None)
    send(update(2, adk("b", 100, 10) | {"usd": 0.05}))
    assert figures() == (200, 20, 0, "0.05")


def test_spend_total_may_point_at_a_cost_that_is_read_anyway():
    agents.save("worker", spend_total="shared.usage.cost")
    send(update(1, {"shared": {"usage": {"input_tokens": 1, "cost": 0.5}}}))
    assert figures() == (1, 0, 0, "0.5")


@pytest.mark.parametrize("bad", [-1, 1.5, "many", True, None, [], 1e300, "NaN", "1e999999999"])
def test_a_bad_figure_costs_nothing_else(bad):
    send(update(1, {"adk_event_id": "a", "adk_usage_metadata": {"promptTokenCount": bad}}, state="completed"))
    assert (document()["state"], document()["tokens"]) == ("completed", None)


FIELDS = "promptTokenCount totalTokenCount inputTokens models model usage input_tokens cost costUsd prompt_tokens"
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(JUNK, JUNK, st.booleans())
def test_no_metadata_makes_a_reader_fail(value, other, is_snapshot):
    metadata = dict.fromkeys(usage._READERS, value) | {"adk_event_id": other, "adk_type": other}
    held = {"metadata": metadata, "messageId": other, "parts": other}
    body = {"metadata": metadata, "artifact": held, "history": [held, other], "status": {"state": other}}
    assert usage.is_tool_call(held) is False
    for spend in usage.spends(body, snapshot=is_snapshot):
        assert (spend.amount or 0) >= 0 and spend.counter is not None

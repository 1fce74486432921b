"""A price that is stored with an event gives what the price library itself would."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from tasks.eventlog.price_library import price_at
from tasks.rules.prices import Tokens
from tasks.rules.units import to_money, to_time
from tasks.services import agents
from tests.support import events as ev
from tests.usage.helpers import adk, artifact, charges, figures, send, snapshot

CALLS = [Tokens(1200, 300), Tokens(12_929, 29, 10_880, 500), Tokens(200_000, 50), Tokens(300_001, 4000, 90_000, 7)]
MOMENTS = [datetime(*parts, tzinfo=UTC) for parts in [(2025, 5, 1, 12), (2025, 5, 1, 20), (2026, 9, 30, 3)]]


def library(tokens, model, moment, provider=None):
    cached = {"cache_read_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write}
    usage = Usage(input_tokens=tokens.input, output_tokens=tokens.output, **cached)
    return to_money(calc_price(usage, model, provider_id=provider, genai_request_timestamp=moment).total_price)


def ours(tokens, model, moment):
    return price_at(model, to_time(moment)).for_call(tokens.input).of(tokens)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "deepseek", "perplexity", "x-ai", "mistral"])
def test_every_model_at_several_sizes_and_times(provider):
    compared = 0
    for model in get_snapshot().find_provider(None, provider, None).models:
        for moment in MOMENTS:
            if model.is_match(model.id) and price_at(f"{provider}/{model.id}", to_time(moment)):
                for call in CALLS:
                    want = library(call, model.id, moment, provider)
                    assert ours(call, f"{provider}/{model.id}", moment) == pytest.approx(want, abs=1), model.id
                    compared += 1
    assert compared >= 24


def test_those_times_do_have_different_prices():
    assert ours(CALLS[0], "o3", MOMENTS[0]) > ours(CALLS[0], "o3", MOMENTS[2])
    assert ours(CALLS[0], "deepseek-chat", MOMENTS[0]) > ours(CALLS[0], "deepseek-chat", MOMENTS[1])


@pytest.mark.parametrize("name", ["gpt-4o", " GPT-4o", "openai/gpt-4o", "openai:gpt-4o", "proxy/a/gpt-4o-2024-08-06"])
def test_spellings(name):
    assert price_at(name, to_time(MOMENTS[0])).model == "openai/gpt-4o"


@pytest.mark.parametrize("name", ["no-such-model", "", "/", "openai/", "groq/whisper-large-v3"])
def test_no_price(name):
    assert price_at(name, to_time(MOMENTS[0])) is None


@pytest.mark.django_db
def test_each_call_of_one_event_has_its_own_tier():
    agents.save("worker", model="gemini-2.5-pro")
    send(snapshot(1, artifacts=[artifact("a", adk("a", 150_000, 10)), artifact("b", adk("b", 250_000, 10))]))
    want = [library(Tokens(size, 10), "gemini-2.5-pro", ev.START) for size in (150_000, 250_000)]
    assert [charge.amount for charge in charges()] == want


@pytest.mark.django_db
def test_a_total_of_small_calls_reaches_no_tier():
    agents.save("worker", model="gemini-2.5-pro")
    send(snapshot(1, {"usage": {"prompt_tokens": 400_000}}))
    send(*(ev.spend("u", counter="run", tokens={"input": size}, at=1) for size in (200_000, 400_000)))
    assert figures("t")[3] == figures("u")[3] == "0.5"


def test_the_library_is_not_loaded_until_needed():
    code = "import sys, tasks.eventlog.price_library, tasks.wire.otlp; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "tasks.wire.otlp" in loaded and not {"genai_prices", "google.protobuf"} & set(loaded)

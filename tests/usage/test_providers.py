"""A call is priced as whoever served it prices it."""

import json

import pytest
from genai_prices import Usage, calc_price

from tasks.eventlog.price_library import price_at
from tasks.rules.prices import Tokens
from tasks.rules.units import to_money, to_time
from tasks.wire.events import read_event
from tasks.wire.limits import Limits
from tests.support import events as ev
from tests.usage.helpers import charges, figures, price, send, update

AT = to_time(ev.START)
SONNET, OSS = "claude-sonnet-4-6", "openai/gpt-oss-120b"
FIREWORKS = "accounts/fireworks/models/gpt-oss-120b"
TOKENS = {"input": 100, "output": 10}


@pytest.mark.parametrize(
    ("model", "provider", "host", "seller", "listed_as"),
    [
        (f"us.anthropic.{SONNET}", None, None, "aws", None),
        (f"global.anthropic.{SONNET}", "anthropic", None, "aws", None),
        ("amazon.nova-pro-v1:0", None, None, "aws", None),
        ("mistral.mistral-large-2402-v1:0", None, None, "aws", None),
        ("us.deepseek.r1-v1:0", "aws.bedrock", "127.0.0.1", "aws", None),
        ("bedrock/converse/us.amazon.nova-pro-v1:0", None, None, "aws", "amazon.nova-pro-v1:0"),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0", None, None, "aws", None),
        ("llama-3.3-70b-versatile", None, None, "groq", None),
        ("deepseek-r1-distill-llama-70b", "Groq", None, "groq", None),
        (OSS, "groq.chat", None, "groq", None),
        (OSS, "openai", "api.groq.com", "groq", None),
        (OSS, "openai", "https://api.groq.com:443/openai/v1", "groq", None),
        (f"groq/{OSS}", "gcp.vertex.agent", None, "groq", OSS),
        (f"litellm_proxy/groq/{OSS}", None, None, "groq", OSS),
        ("deepseek/deepseek-r1", "openai", "openrouter.ai", "openrouter", None),
        (f"fireworks_ai/{FIREWORKS}", None, None, "fireworks", FIREWORKS),
        (FIREWORKS, None, None, "fireworks", None),
        ("@cf/openai/gpt-oss-120b", None, None, "cloudflare", None),
        ("gpt-4o", "azure.ai.openai", None, "azure", None),
        (SONNET, "gcp.vertex_ai", None, "google", None),
        ("models/gemini-2.5-pro", "gcp.gen_ai", None, "google", "gemini-2.5-pro"),
        ("grok-3", "x_ai", None, "x-ai", None),
        ("ft:gpt-4o-2024-08-06:acme::a1", "openai", None, "openai", None),
        ("deepseek-r1", None, None, "deepseek", None),
        ("deepseek-chat", "openai", None, "deepseek", None),
        (SONNET, "openai", None, "anthropic", None),
        ("gpt-4o", "openai", "localhost:4000", "openai", None),
        ("gpt-4o", "a-gateway", None, "openai", None),
    ],
)
def test_the_price_is_the_librarys_for_that_provider(model, provider, host, seller, listed_as):
    usage = Usage(input_tokens=100_000, output_tokens=10_000)
    want = calc_price(usage, listed_as or model, provider_id=seller, genai_request_timestamp=ev.START)
    found = price_at(model, AT, provider, host)
    assert found.model == f"{seller}/{want.model.id}"
    assert found.for_call(100_000).of(Tokens(100_000, 10_000)) == to_money(want.total_price) > 0


@pytest.mark.parametrize(
    ("model", "provider", "host"),
    [
        ("ollama_chat/deepseek-r1", "gcp.gemini", None),
        ("ollama:deepseek-r1", None, None),
        ("hosted_vllm/openai/gpt-oss-20b", None, None),
        ("gpt-4o", "self-hosted", None),
        ("deepseek-r1", "ollama", None),
        ("deepseek-r1:latest", None, None),
        ("gpt-oss:20b", "openai", None),
        ("deepseek-r1", "openai", "localhost:11434"),
        ("openai/gpt-oss-20b", "openai", "10.0.0.7"),
        ("mistralai/mistral-nemo", None, "gpu1.internal"),
        ("deepseek-ai/DeepSeek-R1", None, None),
        ("deepseek-r1-distill-llama-70b", None, None),
        ("deepseek-r1", "deepinfra", None),
        ("gpt-4o", "groq", None),
        ("gpt-4o", "openai", "api.groq.com"),
        ("a/" * 250, "[", "://"),
    ],
)
def test_no_list_price(model, provider, host):
    assert price_at(model, AT, provider, host) is None


@pytest.mark.django_db
def test_one_event_can_hold_one_model_from_several_providers():
    call = {"model": "deepseek-r1", "tokens": TOKENS}
    calls = [call, call | {"provider": "ollama"}, call | {"model": "deepseek/deepseek-r1:free"}]
    send(update(1, {"taskwake": {"spend": calls}}))
    assert [charge.amount for charge in charges()] == [price_at("deepseek-r1", AT).of(Tokens(100, 10)), None, 0]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("name", "served"),
    [("ollama", {"provider": "Ollama"}), ("gpu1", {"host": "gpu1"}), ("aws", {"provider": "aws.bedrock"})],
)
def test_your_price_can_be_for_one_provider(name, served):
    send(ev.spend("t", model="house", tokens=TOKENS, **served), ev.spend("u", model="house", tokens=TOKENS))
    assert price(f"{name}/house") == 1
    assert (figures("t")[2:], figures("u")[2:]) == ((0, "0.12"), (110, None))


def test_a_bad_provider_is_named_and_the_charge_kept():
    raw, notes = json.dumps(ev.spend("t", "1", provider={"name": "groq"}, host="h")).encode(), []
    spend = read_event(raw, source="file", agent="worker", limits=Limits(), notes=notes).body
    assert (spend.amount, spend.provider, spend.host) == (10**9, None, "h")
    assert notes[0].text.startswith("spend.provider: must be a string")

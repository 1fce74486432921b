"""Spans as tracing libraries write them. The examples are model-written, with names from each library's source."""

import json

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tasks.rules.prices import Tokens
from tasks.wire import otlp
from tasks.wire.limits import Limits
from tests.usage.helpers import export, span

CHAT = {"gen_ai.operation.name": "chat"}


def under(prefix, counts):
    return {f"{prefix}.{key}": value for key, value in counts.items()}


def usage(input=1000, output=100, **more):
    counts = {"input_tokens": input, "output_tokens": output} | {key.replace("__", "."): n for key, n in more.items()}
    return under("gen_ai.usage", counts)


def read(attributes):
    """The span, which must be the same from both encodings."""
    body = export(span(1, extra=attributes), library="lib")
    [(found, *_)] = otlp.read_export(body, json=True, limits=Limits())
    message = ParseDict(json.loads(body), ExportTraceServiceRequest())
    twin = message.resource_spans[0].scope_spans[0].spans[0]
    twin.trace_id, twin.span_id = map(bytes.fromhex, found.key.split("-"))
    assert otlp.read_export(message.SerializeToString(), json=False, limits=Limits())[0].span == found
    return found


CACHED = {
    "OpenInference": under(
        "llm.token_count",
        {"prompt": 1000, "completion": 100, "prompt_details.cache_read": 600, "prompt_details.cache_write": 300},
    ),
    "OpenLLMetry": usage(cache_read_input_tokens=600, cache_creation_input_tokens=300, total_tokens=1100),
    "Vercel AI": under("ai.usage", {"inputTokens": 1000, "outputTokens": 100})
    | under("ai.usage.inputTokenDetails", {"cacheReadTokens": 600, "cacheWriteTokens": 300}),
    "Mastra": usage(cached_input_tokens=600, cache_write_tokens=300),
    "Strands": usage(100, cache_read_input_tokens=600, cache_write_input_tokens=300, total_tokens=1100),
    "LangSmith": usage(input_token_details="{'audio': 0, 'cache_creation': 300, 'cache_read': 600}"),
    "LangSmith JS": usage(input_token_details='{"cache_read":600,"cache_creation":300}'),
    "Pydantic AI": usage(details__cache_read_tokens=600, details__cache_write_tokens=300),
    "Sentry": usage(input_tokens__cached=600, input_tokens__cache_write=300),
}


@pytest.mark.parametrize("library", CACHED)
def test_cached_tokens(library):
    found = read(CACHED[library])
    assert (found.tokens, found.problem) == (Tokens(1000, 100, 600, 300), None)


@pytest.mark.parametrize(
    ("attributes", "tokens"),
    [
        (under("gen_ai.response", {"prompt_tokens": 1000, "completion_tokens": 100}), Tokens(1000, 100)),
        (usage(reasoning_tokens=40, total_tokens=1100), Tokens(1000, 100)),
        (usage(reasoning_tokens=40, total_tokens=1140), Tokens(1000, 140)),
        (usage(reasoning_tokens=400), Tokens(1000, 500)),
        (usage(reasoning_tokens=40, cached_input_tokens=7, total_tokens=1147), Tokens(1007, 140, 7)),
        (usage(total_tokens=1500) | {"gen_ai.request.model": "gemini-2.5-pro"}, Tokens(1000, 500)),
        (usage(total_tokens=5), Tokens(1000, 100)),
        ({"embedding.model_name": "text-embedding-3-small", "llm.token_count.total": 8}, Tokens(8)),
    ],
)
def test_the_total_tells_what_lies_beside_the_counts(attributes, tokens):
    found = read(attributes)
    assert (found.tokens, found.problem) == (tokens, None)


@pytest.mark.parametrize(
    "kind",
    [
        {"openinference.span.kind": "AGENT"},
        {"traceloop.span.kind": "workflow"},
        {"ai.operationId": "ai.streamText"},
        {"langsmith.span.kind": "parser"},
        {"langsmith.span.kind": "prompt"} | CHAT,
    ],
    ids=str,
)
def test_usage_that_is_only_repeated_is_no_call(kind):
    assert not read(usage(cost="0.5") | kind).is_model


@pytest.mark.parametrize(
    ("attributes", "provider", "host"),
    [
        ({"gen_ai.provider.name": "aws.bedrock", "server.address": "b.example"}, "aws.bedrock", "b.example"),
        ({"gen_ai.system": "groq.chat"}, "groq", None),
        ({"gen_ai.system": "strands-agents"}, None, None),
        ({"langsmith.span.kind": "llm", "gen_ai.system": "openai"}, None, None),
        (
            {"langsmith.span.kind": "llm", "gen_ai.system": "openai", "langsmith.metadata.ls_provider": "groq"},
            "groq",
            None,
        ),
        ({"gen_ai.openai.api_base": "https://me:secret@llm.example/v1?key=secret"}, None, "llm.example"),
        ({"gen_ai.openai.api_base": "http://["}, None, None),
    ],
)
def test_who_served_the_call_is_in_its_event(attributes, provider, host):
    spend = json.loads(otlp.spend_event("worker", "t", read(usage() | attributes)))["spend"]
    assert (spend.get("provider"), spend.get("host")) == (provider, host)


@pytest.mark.parametrize("key", ["gen_ai.usage.cost", "llm.cost.total", "operation.cost", "gen_ai.cost.total_tokens"])
def test_a_stated_cost(key):
    assert [read(usage() | {key: cost}).cost for cost in ("0.0048", 0, "-1", "NaN")] == [4_800_000, None, None, None]
    assert not read({key: "3"}).is_model


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"acme.llm.inputTokens": 5}, '"acme.llm.inputTokens"'),
        (CHAT | {"gen_ai.usage.total_tokens": 5}, '"gen_ai.usage.total_tokens"'),
        (usage("many"), "gen_ai.usage.input_tokens is not a count"),
        (usage(total_tokens=9000), "only in part"),
        (CHAT | {"gen_ai.request.model": "m", "gen_ai.request.max_output_tokens": 5}, 'for "m" has no usage'),
    ],
)
def test_what_cannot_be_read_is_named(attributes, words):
    problem = read(attributes).problem
    assert problem.startswith('A model span from "lib"') and words in problem

"""Reading each provider's routes, requests, usage and answers, with no client."""

import genai_prices.data
import pytest
from taskwake_reporter.calls.answer import Answer
from taskwake_reporter.calls.routes import route_of
from taskwake_reporter.calls.sizes import input_size
from taskwake_reporter.calls.usage import tokens_of


@pytest.mark.parametrize(
    ("path", "provider", "model"),
    [
        ("/gateway/v1/completions", None, None),
        ("/openai/deployments/mine/embeddings", "azure.ai.openai", "mine"),
        ("/v1/projects/p/locations/l/publishers/google/models/gemini:generateContent", "gcp.vertex_ai", "gemini"),
        ("/v1beta/models/gemini-embedding-001:batchEmbedContents", None, "gemini-embedding-001"),
        ("/v1beta/interactions", None, None),
        ("/model/arn%3Aaws%3Abedrock%3Aprofile%2Fp/converse", "aws.bedrock", "arn:aws:bedrock:profile/p"),
    ],
)
def test_routes(path, provider, model):
    assert route_of(path)[1:] == (provider, model)


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/v1/message:send", "/v1/responses/r1/cancel", "/v1/messages/batches", "/v1beta/models/g:countTokens"),
        "/v1/projects/p/locations/l/publishers/anthropic/models/count-tokens:rawPredict",
    ],
)
def test_what_is_free_is_no_route(path):
    assert route_of(path) is None


def test_media_and_labels_have_no_size():
    picture, tool = "QUJD" * 1000, {"name": "f"}
    parts = [
        {"type": "text", "text": "four", "cache_control": {"type": "ephemeral"}},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{picture}"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": picture}},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "four"}},
        {"inlineData": {"mimeType": "image/png", "data": picture}, "thoughtSignature": picture},
        {"image": {"format": "png", "source": {"bytes": picture}}},
        {"type": "image_generation_call", "result": picture},
        {"type": "tool_use", "id": "t1", "input": {"id": 1}},
    ]
    request = {"model": "m", "system": "é", "messages": [{"role": "user", "content": parts}], "tools": [tool]}
    assert input_size(request) == len("é".encode() + b'fourfour{"id":1}[{"name":"f"}]')


def named(names, *counts):
    return dict(zip(names.split(), counts, strict=True))


CHAT_USAGE = named("prompt_tokens completion_tokens total_tokens", 100, 30, 130)
CACHED, REASONED = {"cached_tokens": 60}, {"reasoning_tokens": 20}
CHAT_DETAILS = named("prompt_tokens_details completion_tokens_details", CACHED, REASONED)
RESPONSES = "input_tokens output_tokens input_tokens_details output_tokens_details"
ANTHROPIC = "input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens"
GEMINI = "promptTokenCount toolUsePromptTokenCount candidatesTokenCount thoughtsTokenCount cachedContentTokenCount"


@pytest.mark.parametrize(
    ("provider", "flavor", "usage"),
    [
        ("openai", "chat", CHAT_USAGE | CHAT_DETAILS),
        ("openai", "responses", named(RESPONSES, 100, 30, CACHED, REASONED)),
        ("openai", "embeddings", named("prompt_tokens total_tokens", 100, 100)),
        ("x-ai", "chat", CHAT_USAGE | CHAT_DETAILS | {"total_tokens": 150}),
        ("deepseek", "chat", CHAT_USAGE | CHAT_DETAILS | {"prompt_cache_hit_tokens": 60}),
        ("openrouter", "chat", CHAT_USAGE | {"prompt_tokens_details": CACHED | {"cache_write_tokens": 7}}),
        ("anthropic", "default", named(ANTHROPIC, 100, 30, 60, 7)),
        ("google", "default", named(GEMINI, 100, 5, 30, 20, 60)),
        ("aws", "default", named("inputTokens outputTokens cacheReadInputTokens cacheWriteInputTokens", 9, 3, 60, 7)),
    ],
)
def test_usage_means_what_it_does_to_genai_prices(provider, flavor, usage):
    answer = {"model": "m", "modelVersion": "m", "usage": usage, "usageMetadata": usage}
    serving = next(each for each in genai_prices.data.providers if each.id == provider)
    _, theirs = serving.extract_usage(answer, api_flavor=flavor)
    kinds = {"input": "input", "output": "output", "cacheRead": "cache_read", "cacheWrite": "cache_write"}
    ours = tokens_of(usage)
    assert {kind: ours.get(kind, 0) for kind in kinds} == {
        kind: getattr(theirs, f"{name}_tokens") or 0 for kind, name in kinds.items()
    }


@pytest.mark.parametrize(
    "documents",
    [
        [  # Gemini's interactions
            {"event_type": "step.delta", "delta": {"type": "text", "text": "four"}},
            {
                "event_type": "interaction.completed",
                "interaction": {"usage": named("total_input_tokens total_output_tokens total_thought_tokens", 9, 1, 3)},
            },
        ],
        [
            {"message": {"role": "assistant", "content": "four"}},
            {"done": True, "prompt_eval_count": 9, "eval_count": 4},
        ],
        [{"generation": "four"}, {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 9, "outputTokenCount": 4}}],
    ],
)
def test_other_streams(documents):
    answer = Answer()
    for document in documents:
        answer.take(document)
    assert (answer.over, answer.size, answer.tokens) == (True, 4, {"input": 9, "output": 4})

"""Providers' usage as Taskwake's tokens: input includes what was cached, and output includes reasoning."""

from typing import Any, NamedTuple


class Names(NamedTuple):
    """Where one API keeps its figures. Those of `input` and `output` add up; the others are alternatives."""

    input: str
    output: str
    cache_read: str = ""
    cache_write: str = ""
    total: str = ""


def _cache_apart(input: str, output: str, read: str, write: str) -> Names:
    return Names(f"{input} {read} {write}", output, read, write)


# The first row whose first name is present is used.
APIS = (
    Names(  # OpenAI's chat, completions and embeddings, and the servers that copy them
        "prompt_tokens",
        "completion_tokens",
        "prompt_tokens_details.cached_tokens prompt_cache_hit_tokens cached_tokens",
        "prompt_tokens_details.cache_write_tokens prompt_tokens_details.cache_creation_tokens",
        "total_tokens",
    ),
    Names(  # OpenAI's responses, and Anthropic
        "input_tokens cache_read_input_tokens cache_creation_input_tokens",
        "output_tokens",
        "cache_read_input_tokens input_tokens_details.cached_tokens",
        "cache_creation_input_tokens input_tokens_details.cache_write_tokens",
    ),
    Names(  # Gemini
        "promptTokenCount toolUsePromptTokenCount",
        "candidatesTokenCount thoughtsTokenCount",
        "cachedContentTokenCount",
        total="totalTokenCount",
    ),
    Names(  # Gemini's interactions
        "total_input_tokens total_tool_use_tokens", "total_output_tokens total_thought_tokens", "total_cached_tokens"
    ),
    # Bedrock: the metrics that end an invoked stream, an invoked model's headers, and converse.
    _cache_apart("inputTokenCount", "outputTokenCount", "cacheReadInputTokenCount", "cacheWriteInputTokenCount"),
    _cache_apart(
        *(f"x-amzn-bedrock-{kind}-token-count" for kind in ("input", "output", "cache-read-input", "cache-write-input"))
    ),
    _cache_apart("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
    Names("prompt_eval_count", "eval_count"),  # Ollama
)


def tokens_of(usage: dict[str, Any]) -> dict[str, int]:
    """Empty if it says nothing. Some servers write zeros for what they have not counted."""
    names = next((names for names in APIS if _counts(usage, names.input.split()[0])), None)
    if names is None:
        return {}
    tokens = {"input": sum(_counts(usage, names.input))}
    # xAI, and Gemini when it speaks as OpenAI, count reasoning in the total alone.
    rest = [total - tokens["input"] for total in _counts(usage, names.total)]
    if (output := _counts(usage, names.output)) or rest:
        tokens["output"] = max([sum(output), *rest])
    for kind, alternatives in (("cacheRead", names.cache_read), ("cacheWrite", names.cache_write)):
        if count := max(_counts(usage, alternatives), default=0):
            tokens[kind] = count
    return tokens if any(tokens.values()) else {}


def at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _counts(usage: dict[str, Any], names: str) -> list[int]:
    found = (at(usage, *name.split(".")) for name in names.split())
    return [int(count) for count in found if type(count) in (int, float) and 0 <= count < 2**53]

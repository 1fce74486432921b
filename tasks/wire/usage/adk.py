"""Google's Agent Development Kit: the usage of each model call, repeated on every event that the call makes."""

from tasks.rules.events import CALLS, Spend
from tasks.rules.prices import Tokens
from tasks.wire.limits import Limits
from tasks.wire.usage.figures import Json, count, name, tokens, total, within
from tasks.wire.usage.places import Place

KEY = "adk_usage_metadata"


def read(usage: Json, place: Place, limits: Limits) -> list[Spend]:
    # A task's metadata is merged from its updates: it has the last call's figures, under any later event's id.
    if place.kind == "task" or (used := read_tokens(usage)) is None:
        return []
    if event_id := name(place.note("adk_event_id"), limits):
        return [Spend(tokens=used, counter=counter(event_id), per_call=True, origin="adk", meter=CALLS)]
    if place.closing or place.note("adk_partial") is True or not (call := name(place.id, limits)):
        return []
    # ADK for Go appends every call to one artifact, with the usage on the update. Usage on an artifact is its own.
    separate = bool(place.artifact) and KEY not in within(place.artifact, "metadata")
    # With no event id, nothing tells which span is the same call.
    return [Spend(tokens=used, counter=call, per_call=True, origin="adk", meter="adk", separate_call=separate)]


def counter(event_id: str) -> str:
    """Shared with the call's span, so that the two are one call."""
    return f"adk:{event_id}"


def read_tokens(usage: Json) -> Tokens | None:
    prompt = count(usage, "promptTokenCount", "prompt_token_count")
    input = total(prompt, count(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count"))
    everything = count(usage, "totalTokenCount", "total_token_count")
    if everything and input is not None and everything >= input:
        output: int | None = everything - input  # Some models count thoughts among the candidates, some beside them.
    else:
        candidates = count(usage, "candidatesTokenCount", "candidates_token_count")
        output = total(candidates, count(usage, "thoughtsTokenCount", "thoughts_token_count"))
    return tokens(input, output, count(usage, "cachedContentTokenCount", "cached_content_token_count"))

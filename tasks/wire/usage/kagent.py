"""kagent: each call in ADK's keys but with no event id, and since 1.0 the task's total too."""

from tasks.rules.events import Spend
from tasks.rules.prices import Tokens
from tasks.wire.limits import Limits
from tasks.wire.usage import adk
from tasks.wire.usage.figures import Json, count, listed, name, tokens, total
from tasks.wire.usage.places import Place

OLD_CALL = "kagent_usage_metadata"
CALL = "kagent.dev/a2a/usage"
TOTAL = "https://kagent.dev/extensions/usage/v1"


def read_old_call(usage: Json, place: Place, limits: Limits) -> list[Spend]:
    partial = place.note("kagent_adk_partial") is True
    return [] if partial or place.closing else read_call(usage, place, limits)


def read_call(usage: Json, place: Place, limits: Limits) -> list[Spend]:
    """A call is known by its message or artifact. The update that ends a run repeats the last call."""
    call, used = name(place.id, limits), adk.read_tokens(usage)
    if call is None or used is None or (place.closing and place.kind == "update"):
        return []
    return [Spend(tokens=used, counter=call, per_call=True, origin="kagent", meter="kagent")]


def read_total(usage: Json, place: Place, limits: Limits) -> list[Spend]:
    if (everything := _tokens(usage)) is None:
        return []
    shares: dict[str | None, Tokens] = {}
    rest = everything
    for entry in listed(usage, "models"):
        if (model := name(entry.get("model"), limits)) and (used := _tokens(entry)):
            shares[model] = shares.get(model, Tokens()).plus(used)
            rest = rest.beyond(used)
    if rest.input or rest.output or not shares:
        shares[None] = rest
    return [
        Spend(model=model, tokens=used, counter=model or "", origin="kagent-total", meter="kagent-total")
        for model, used in shares.items()
    ]


def _tokens(usage: Json) -> Tokens | None:
    output = total(count(usage, "outputTokens"), count(usage, "reasoningTokens"))
    return tokens(count(usage, "inputTokens"), output, count(usage, "cachedInputTokens"))

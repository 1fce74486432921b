"""opencode-a2a: the task's tokens and cost, at its end."""

from tasks.rules.events import Spend
from tasks.wire.limits import Limits
from tasks.wire.usage.figures import Json, count, money, tokens, total, within
from tasks.wire.usage.places import Place

KEY = "shared"


def read(shared: Json, place: Place, limits: Limits) -> list[Spend]:
    usage = within(shared, "usage")
    cache = within(usage, "cache_tokens")
    read, write = count(cache, "read_tokens"), count(cache, "write_tokens")
    # OpenCode counts cached and reasoning tokens beside the others.
    input = total(count(usage, "input_tokens"), read, write)
    used = tokens(input, total(count(usage, "output_tokens"), count(usage, "reasoning_tokens")), read, write)
    cost = money(usage.get("cost"), limits)
    if used is None and cost is None:
        return []
    return [Spend(amount=cost, tokens=used, counter="", origin="opencode", meter="opencode")]

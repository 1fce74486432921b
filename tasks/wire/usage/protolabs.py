"""protoLabs' cost extension: the task's tokens and cost, on its last artifact."""

from tasks.rules.events import Spend
from tasks.wire.limits import Limits
from tasks.wire.usage.figures import Json, count, money, tokens, within
from tasks.wire.usage.places import Place

KEY = "https://proto-labs.ai/a2a/ext/cost-v1"


def read(report: Json, place: Place, limits: Limits) -> list[Spend]:
    usage = within(report, "usage")
    cached = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    used = tokens(count(usage, "input_tokens"), count(usage, "output_tokens"), *cached)
    cost = money(report.get("costUsd"), limits)
    if used is None and cost is None:
        return []
    return [Spend(amount=cost, tokens=used, counter="", origin="protolabs", meter="protolabs")]

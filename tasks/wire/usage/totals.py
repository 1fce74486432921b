"""Conventions that report only a running total for the whole task."""

from tasks.rules.events import SPEND_TOTAL, Event, Spend
from tasks.wire.limits import Limits
from tasks.wire.usage.figures import Json, count, money, tokens, total, within
from tasks.wire.usage.places import Place

_LIMITS = Limits()


def read_opencode(shared: Json, place: Place, limits: Limits) -> list[Spend]:
    """opencode-a2a reports tokens and cost when the task ends."""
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


def read_protolabs(report: Json, place: Place, limits: Limits) -> list[Spend]:
    """protoLabs' cost extension reports tokens and cost on the last artifact."""
    usage = within(report, "usage")
    cached = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    used = tokens(count(usage, "input_tokens"), count(usage, "output_tokens"), *cached)
    cost = money(report.get("costUsd"), limits)
    if used is None and cost is None:
        return []
    return [Spend(amount=cost, tokens=used, counter="", origin="protolabs", meter="protolabs")]


def read_inference_gateway(usage: Json, place: Place, limits: Limits) -> list[Spend]:
    """inference-gateway's agents report tokens under OpenAI's field names."""
    used = tokens(count(usage, "prompt_tokens"), count(usage, "completion_tokens"))
    # So common a key may mean anything on a message. An update's metadata becomes the task's.
    if used is None or place.kind not in ("task", "update"):
        return []
    return [Spend(tokens=used, counter="", origin="inference-gateway", meter="inference-gateway")]


def add_spend_total(event: Event, path: str) -> None:
    """Reads a total in USD from the path in the metadata that an administrator set for the agent."""
    amount = money(at_path(event.metadata, path), _LIMITS)
    if amount is not None:
        reading = Spend(amount=amount, counter="", origin=SPEND_TOTAL, meter=SPEND_TOTAL)
        if reading not in event.carried:
            event.carried = (*event.carried, reading)


def at_path(holder: object, path: str) -> object:
    """Follow a dotted path. A key may hold dots itself, as an extension's URI does."""
    if type(holder) is not dict:
        return None
    if path in holder:
        return holder[path]
    for dot in (index for index, character in enumerate(path) if character == "."):
        if (found := at_path(holder.get(path[:dot]), path[dot + 1 :])) is not None:
            return found
    return None

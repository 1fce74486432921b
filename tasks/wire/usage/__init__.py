"""A2A has no field for usage, so each framework has a convention of its own. One small reader for each."""

from tasks.rules.events import Spend
from tasks.wire.limits import Limits
from tasks.wire.usage import adk, kagent, totals
from tasks.wire.usage.figures import Json, listed, within
from tasks.wire.usage.places import places
from tasks.wire.usage.totals import add_spend_total

__all__ = ["add_spend_total", "is_tool_call", "is_tool_part", "spends"]

# By the metadata key that they read. Calls come before totals, which then add only what the calls lack.
_READERS = {
    adk.KEY: adk.read,
    kagent.OLD_CALL: kagent.read_old_call,
    kagent.CALL: kagent.read_call,
    kagent.TOTAL: kagent.read_total,
    "shared": totals.read_opencode,
    "https://proto-labs.ai/a2a/ext/cost-v1": totals.read_protolabs,
    "usage": totals.read_inference_gateway,
}
_PART_TYPES = ("adk_type", "kagent_type", "kagent.dev/a2a/part-type")
_TOOL_PARTS = ("function_call", "function_response")
_DEFAULT_LIMITS = Limits()


def spends(body: Json, *, snapshot: bool = False, limits: Limits = _DEFAULT_LIMITS) -> list[Spend]:
    """The usage in a task, an update or a message. A malformed figure is skipped, and the event is kept."""
    found: list[Spend] = []
    for place in places(body, snapshot):
        for key, read in _READERS.items():
            if type(usage := place.metadata.get(key)) is dict:
                found += read(usage, place, limits)
    return found


def is_tool_call(artifact: Json) -> bool:
    """Whether an artifact records the agent's use of a tool, and is no result."""
    parts = listed(artifact, "parts")
    return is_tool_part(artifact) or (bool(parts) and all(map(is_tool_part, parts)))


def is_tool_part(holder: Json) -> bool:
    metadata = within(holder, "metadata")
    return bool(metadata) and any(metadata.get(key) in _TOOL_PARTS for key in _PART_TYPES)

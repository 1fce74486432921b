"""inference-gateway's agents: the task's tokens, in OpenAI's words."""

from tasks.rules.events import Spend
from tasks.wire.limits import Limits
from tasks.wire.usage.figures import Json, count, tokens
from tasks.wire.usage.places import Place

KEY = "usage"


def read(usage: Json, place: Place, limits: Limits) -> list[Spend]:
    used = tokens(count(usage, "prompt_tokens"), count(usage, "completion_tokens"))
    # So common a key may mean anything on a message. An update's metadata becomes the task's.
    if used is None or place.kind not in ("task", "update"):
        return []
    return [Spend(tokens=used, counter="", origin="inference-gateway", meter="inference-gateway")]

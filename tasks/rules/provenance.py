"""Where a charge's figure came from, in words."""

from tasks.rules.events import OTLP, SPEND_TOTAL
from tasks.rules.meters import BY_TOTAL
from tasks.rules.trail import Charge

_ORIGINS = {
    "spend": "Spend event",
    "metadata": "Spend in an update's metadata",
    "call": "Model call",
    "adk": "Google ADK, one model call",
    "kagent": "kagent, one model call",
    "kagent-total": "kagent, task total",
    "opencode": "opencode-a2a, task total",
    "protolabs": "protoLabs, task total",
    "inference-gateway": "inference-gateway, task total",
    OTLP: "OpenTelemetry span",
    SPEND_TOTAL: "The agent's running total",
}


def reported_as(charge: Charge) -> str:
    return _ORIGINS.get(charge.origin, charge.origin)


def valued_by(charge: Charge) -> str:
    if charge.priced_by == BY_TOTAL:
        return "tokens only; their cost is left to the agent's running total"
    if charge.amount is None:
        if not charge.input + charge.output:
            return "no amount was given"
        return f"no price for {charge.model}" if charge.model else "no price, and no model was named"
    if not charge.priced_by:
        return "amount given by the agent"
    price = "your price" if charge.priced_by == "operator" else "the list price"
    assumed = "" if charge.model else " (the agent's default model)"
    return f"priced at {price} for {charge.priced_as}{assumed}"


def provenance(charge: Charge) -> str:
    return f"{reported_as(charge)}: {valued_by(charge)}"

"""Keeps the dashboard's routine calls out of an agent's traces."""

import secrets

_ASKED_BY_A_PERSON = ("cancel_task", "send_message")


def unsampled() -> dict[str, str]:
    """A W3C trace context whose flags say "not sampled", which OpenTelemetry's default sampler obeys."""
    return {"traceparent": f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-00"}


def headers_for(method: str) -> dict[str, str]:
    """A cancel or a message carries no trace context, so the agent traces it like any other client's."""
    return {} if method in _ASKED_BY_A_PERSON else unsampled()

"""Who sent a request, and in which trace."""

import re
import sys
from typing import Any

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")


def user(call_context: Any) -> str | None:
    try:
        return str(call_context.user.user_name) if call_context.user.is_authenticated else None
    except Exception:  # No context, or a user class without a name.
        return None


def started_by(call_context: Any) -> dict[str, str]:
    """The keys to put beside the body of a task's first event."""
    found = {"caller": user(call_context), "traceId": _current_trace() or _requests_trace(call_context)}
    return {key: value for key, value in found.items() if value}


def _current_trace() -> str | None:
    try:
        span = sys.modules["opentelemetry.trace"].get_current_span().get_span_context()
        return f"{span.trace_id:032x}" if span.is_valid else None
    except Exception:  # The agent does not use OpenTelemetry.
        return None


def _requests_trace(call_context: Any) -> str | None:
    try:
        found = _TRACEPARENT.match(call_context.state["headers"]["traceparent"].strip())
    except Exception:  # No context, or no such header.
        return None
    return found[1] if found else None

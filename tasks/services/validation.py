"""Checks of what people enter, which many services share."""

from django.conf import settings

from tasks.rules.refusals import INVALID, Refused
from tasks.wire.text import clean

LONGEST_REASON = 2_000


def checked_reason(reason: str, required: bool = True) -> str:
    if len(reason := clean(reason).strip()) > LONGEST_REASON:
        raise Refused(f"reason: it is longer than the limit of {LONGEST_REASON:,} characters", INVALID)
    if required and not reason:
        raise Refused("Give a reason, so that others can tell why.", INVALID)
    return reason


def checked_name(name: str, field: str = "name") -> str:
    if not name.strip():
        raise Refused(f"{field}: it is empty", INVALID)
    if len(name) > settings.LIMITS.name:
        raise Refused(f"{field}: it is longer than the limit of {settings.LIMITS.name} characters", INVALID)
    if clean(name) != name:
        raise Refused(f"{field}: it holds a NUL or is not valid Unicode", INVALID)
    return name

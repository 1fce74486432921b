"""Checks of what people enter, which many services share."""

from collections.abc import Collection, Sequence

from django.conf import settings

from tasks.rules.access import Principal
from tasks.rules.digests import digest
from tasks.rules.refusals import INVALID, Refused
from tasks.wire.text import clean

LONGEST_REASON = 2_000


def checked_reason(reason: str, required: bool = True) -> str:
    reason = checked_text(reason, "reason", LONGEST_REASON, required=False)
    if required and not reason:
        raise Refused("Give a reason, so that others can tell why.", INVALID)
    return reason


def checked_text(text: str, field: str, longest: int, required: bool = True) -> str:
    return _within(clean(text).strip(), field, longest, required)


def _within(text: str, field: str, longest: int, required: bool) -> str:
    if len(text) > longest:
        raise Refused(f"{field}: it is longer than the limit of {longest:,} characters", INVALID)
    if required and not text:
        raise Refused(f"{field}: it is empty", INVALID)
    return text


def tidy_lines(text: str) -> str:
    """Drops blank lines at both ends, but not the first line's indentation. A browser sends each break as CRLF."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]


def checked_lines(text: str, field: str, longest: int, required: bool = True) -> str:
    """`checked_text` for text whose layout matters, such as commands to run."""
    return _within(tidy_lines(clean(text)), field, longest, required)


def checked_name(name: str, field: str = "name") -> str:
    if not name.strip():
        raise Refused(f"{field}: it is empty", INVALID)
    if len(name) > settings.LIMITS.name:
        raise Refused(f"{field}: it is longer than the limit of {settings.LIMITS.name} characters", INVALID)
    if clean(name) != name:
        raise Refused(f"{field}: it holds a NUL or is not valid Unicode", INVALID)
    return name


def check_choice(value: str, what: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise Refused(f"The {what} is one of {', '.join(choices)}.", INVALID)


def checked_role(role: str, roles: Collection[str]) -> str:
    if role not in roles:
        raise Refused(f"role: {role!r} is not one of {', '.join(roles)}", INVALID)
    return role


def check_seen(seen: str | None, current: str, change: str) -> None:
    """Refuses a confirmation of something that has changed since it was shown. None: the caller did not look."""
    if seen not in (None, current):
        raise Refused(f"{change} Look again.")


def request_key(principal: Principal, request_id: str, target: Sequence[object], content: Sequence[object]) -> str:
    """Equal for two requests that count as the same: by the caller's own id if there is one, else by their content."""
    return digest([principal.name, *target, request_id or list(content)])

"""Timestamps, in the forms that programs and people write."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

from tasks.rules.units import SECOND, Time, is_possible, to_time
from tasks.wire.errors import BadEvent, Note, shown, wrong_type
from tasks.wire.fields import as_decimal

_EXAMPLE = "write it as 2026-03-02T10:50:20Z"
_YEAR_FIRST = re.compile(r"\d{4}|\d\d?\.\d\d?\.\d{4}")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")
_ZONE_COMMENT = re.compile(r"\s*(?:\([^()]*\)|\[[^\[\]]*\]|(?<=[+-]\d{4}) [A-Z]{3,5})$")


def read_time(value: Any, field: str, notes: list[Note]) -> Time | None:
    if value is None:
        return None
    try:
        if type(value) is not str or len(value) < 16 or value[4] != "-":
            raise ValueError
        moment = datetime.fromisoformat(value)
    except ValueError:
        try:
            found = _unusual(value)
        except BadEvent as error:
            raise error.within(field) from None
        if not isinstance(found, datetime):
            return found
        moment = found
    if moment.tzinfo is None:
        notes.append(Note(f"{field}: has no time zone, and was read as UTC", lost=False))
        moment = moment.replace(tzinfo=UTC)
    time = to_time(moment)
    if is_possible(time):
        return time
    if time == 0 or moment.year == 1:  # How protobuf, Go and .NET write a time that was never set.
        return None
    raise BadEvent(f"{shown(value)} is out of range", field)


def _unusual(value: Any) -> datetime | Time | None:
    if type(value) is dict and value.keys() <= {"seconds", "nanos"}:
        seconds, nanos = _since_1970(value.get("seconds", 0)), as_decimal(value.get("nanos", 0))
        if nanos is None or not 0 <= nanos < 10**9:
            raise wrong_type(value["nanos"], "a number under a billion", "nanos")
        return seconds and seconds + int(nanos) // 1000
    if type(value) is not str or as_decimal(value) is not None:
        return _since_1970(value)
    text = value.strip()
    if not text:
        return None
    try:
        if len(text) <= 80:
            return _written(text)
    except BadEvent:
        raise
    except (ValueError, ArithmeticError):
        pass
    raise BadEvent(f"{shown(value)} is not a timestamp: {_EXAMPLE}")


def _since_1970(value: Any) -> Time | None:
    """Each unit has a range of its own, for the years from 2001 to 2286."""
    number = as_decimal(value)
    if number is None:
        raise wrong_type(value, "a timestamp")
    if number == 0:
        return None
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**9 * per_second <= number < 10**10 * per_second:
            return int(number * SECOND / per_second)
    raise BadEvent(f"{shown(value)} is ambiguous, as its unit cannot be told: {_EXAMPLE}")


def _written(text: str) -> datetime:
    from dateutil.parser import parse  # Slow to load, and seldom needed.

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is None and name is not None:
            raise BadEvent(f"{shown(text)} is ambiguous, as zones share names such as {name}: {_EXAMPLE}")
        return None if offset is None else timezone(timedelta(seconds=offset))

    # dateutil reads GMT+2 as two hours behind.
    plain = _NAMED_OFFSET.sub("", _ZONE_COMMENT.sub("", text)).upper()
    ordered = _YEAR_FIRST.match(plain)
    day_first = ordered is not None and "." in ordered[0]
    moment = parse(plain, default=datetime(2000, 1, 1), dayfirst=day_first, tzinfos=zone)
    if moment != parse(plain, default=datetime(2004, 3, 2, 1), dayfirst=day_first, tzinfos=zone):
        raise BadEvent(f"{shown(text)} lacks a date or a time of day: {_EXAMPLE}")
    if not ordered and moment != parse(plain, default=datetime(2000, 1, 1), dayfirst=True, tzinfos=zone):
        raise BadEvent(f"{shown(text)} is ambiguous, as either the day or the month may come first: {_EXAMPLE}")
    return moment

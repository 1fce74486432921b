"""Time and money, both as integers so that they compare and add exactly."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import TypeAlias

Time: TypeAlias = int  # microseconds since 1970, UTC
Money: TypeAlias = int  # billionths of a currency's unit

SECOND = 1_000_000
UNIT = 1_000_000_000
MOST_MONEY = 2**63 - 1  # in one charge; sums are Python integers and have no bound
ALWAYS = -(2**62)  # before everything

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_time(moment: datetime) -> Time:
    return (moment - _EPOCH) // _MICROSECOND


LATEST = to_time(datetime(9000, 1, 1, tzinfo=UTC))
_WRITABLE = to_time(datetime(1, 1, 2, tzinfo=UTC)), to_time(datetime(9999, 12, 30, tzinfo=UTC))  # in any zone


def is_possible(time: Time) -> bool:
    """Whether an event may have this time."""
    return 0 < time < LATEST


def to_datetime(time: Time) -> datetime:
    """A time beyond the calendar, as one that an earlier release stored may be, becomes the calendar's edge."""
    return _EPOCH + timedelta(microseconds=min(max(time, _WRITABLE[0]), _WRITABLE[1]))


def rfc3339(time: Time) -> str:
    return to_datetime(time).isoformat().replace("+00:00", "Z")


def to_money(amount: Decimal) -> Money:
    return round(amount.scaleb(9))


def money_text(amount: Money) -> str:
    """The exact amount, with no trailing zeros and no exponent."""
    whole, fraction = divmod(abs(amount), UNIT)
    return f"{'-' if amount < 0 else ''}{whole}.{fraction:09}".rstrip("0").rstrip(".")

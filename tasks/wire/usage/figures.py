"""Reads figures from untrusted JSON. An invalid figure is treated as missing."""

from decimal import Decimal
from typing import Any, TypeAlias

from tasks.rules.prices import Tokens
from tasks.rules.units import MOST_MONEY, Money, to_money
from tasks.wire.fields import as_decimal
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LISTS
from tasks.wire.text import clean

Json: TypeAlias = dict[str, Any]

_MOST_TOKENS = 10**15


def within(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if type(value) is dict else {}


def listed(holder: Json, key: str) -> list[Json]:
    value: Any = holder.get(key)
    return [item for item in value if type(item) is dict] if type(value) in LISTS else []


def name(value: object, limits: Limits) -> str | None:
    return clean(value) if type(value) is str and 0 < len(value) <= limits.name else None


def count(holder: Json, *keys: str) -> int | None:
    """The first of some alternatives. Protobuf writes 10 as 10.0, or as "10"."""
    for key in keys:
        number = _number(holder.get(key), _MOST_TOKENS)
        if number is not None and number == int(number):
            return int(number)
    return None


def money(value: object, limits: Limits) -> Money | None:
    number = _number(value, limits.amount)
    return None if number is None else min(to_money(number), MOST_MONEY)


def total(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def tokens(input: int | None, output: int | None, read: int | None = None, write: int | None = None) -> Tokens | None:
    if input is None and output is None:
        return None
    input, read, write = input or 0, read or 0, write or 0
    if read + write > input:  # So this producer leaves cached tokens out of its input.
        input += read + write
    return Tokens(input, output or 0, read, write)


def _number(value: object, most: int) -> Decimal | None:
    number = as_decimal(value)
    return number if number is not None and 0 <= number <= most else None

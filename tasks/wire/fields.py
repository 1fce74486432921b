"""One reader for each kind of field, tolerant of how it is spelled."""

import re
from decimal import Decimal
from typing import Any, TypeAlias

from tasks.rules.events import STATES
from tasks.rules.units import MOST_MONEY, Money, to_money
from tasks.wire.decoding import LongNumber
from tasks.wire.errors import BadEvent, PastLimit, shown, wrong_type
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LISTS, AnyList
from tasks.wire.text import clean

Object: TypeAlias = dict[str, Any]

# The keys that are also accepted in other spellings, such as task_id and TaskId.
_KEYS = """
    agent amount append artifact artifactId artifactUpdate artifacts by bytes cacheRead cacheWrite cancelRequest code
    compensates consumed content contextId counter currency data decision delegated description detail effect error
    events extensions file fileWithBytes fileWithUri filename final from gap history id input jsonrpc key kind
    lastChunk mediaType message messageId metadata method mimeType model name noop output parts raw reason
    referenceTaskIds result resumes role since spend state status statusUpdate streamClosed subject task taskId
    taskType tasks text time timestamp to tokens type update uri url value
"""
_USUAL_KEYS = frozenset(_KEYS.split())
_KEY_BY_LETTERS = {key.lower(): key for key in _USUAL_KEYS} | {"msg": "message"}

# In the order of their numbers in the protocol's enum.
_NUMBERED = "unknown submitted working completed failed canceled input-required rejected auth-required"
_STATE_BY_LETTERS = {state.replace("-", ""): state for state in STATES}
_STATE_BY_LETTERS |= {str(number): state for number, state in enumerate(_NUMBERED.split())}
_STATE_BY_LETTERS |= {"cancelled": "canceled", "unspecified": "unknown", "": "unknown"}
_USUAL_STATES = {state: state for state in STATES}
_USUAL_STATES |= {"TASK_STATE_" + state.upper().replace("-", "_"): state for state in STATES}

_SEPARATORS = re.compile(r"[\s_.-]+")
_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,4})?")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_MOST_COUNT = 10**15


def letters(word: str) -> str:
    """A word without its case and separators."""
    return _SEPARATORS.sub("", word).lower()


def read_object(value: Any, field: str = "") -> Object:
    """An object with the protocol's keys in camelCase, however they were written."""
    if type(value) is not dict:
        raise wrong_type(value, "an object", field)
    if _USUAL_KEYS.issuperset(value):
        return value
    usual = dict(value)
    for key, item in value.items():
        if key not in _USUAL_KEYS and not key.startswith("_"):
            known = _KEY_BY_LETTERS.get(key.replace("_", "").replace("-", "").strip().lower())
            if known is not None and usual.get(known) is None:
                usual[known] = item
    return usual


def read_list(owner: Object, key: str) -> AnyList:
    value = owner.get(key)
    if value is None:
        return []
    if type(value) not in LISTS:
        raise wrong_type(value, "a list", key)
    return value


def as_name(value: Any, field: str, limits: Limits) -> str | None:
    """An id or a name; None when it is absent or empty."""
    if type(value) is not str:
        if value is None:
            return None
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)  # In metadata, protobuf writes 17 as 17.0.
        if type(value) is not int:
            raise wrong_type(value, "a string", field)
        value = str(value)
    if len(value) > limits.name:
        raise PastLimit(f"longer than the limit of {limits.name:,} characters", field)
    return (clean(value) if "\0" in value else value) or None


def optional_name(owner: Object, key: str, limits: Limits) -> str | None:
    value = owner.get(key)
    if value is None or (type(value) is str and len(value) <= limits.name and "\0" not in value):
        return value or None
    return as_name(value, key, limits)


def read_name(owner: Object, key: str, limits: Limits) -> str:
    name = optional_name(owner, key, limits)
    if name is None:
        raise BadEvent("is missing" if owner.get(key) is None else "is empty", key)
    return name


def optional_text(owner: Object, key: str) -> str | None:
    value = owner.get(key)
    if value is None:
        return None
    if not isinstance(value, str | int | float):
        raise wrong_type(value, "a string", key)
    return clean(str(value)) or None


def read_flag(owner: Object, key: str) -> bool:
    value = owner.get(key)
    if value is None or type(value) is bool:
        return value is True
    flag = _FLAGS.get(str(value).strip().lower().removesuffix(".0")) if isinstance(value, str | int | float) else None
    if flag is None:
        raise wrong_type(value, "true or false", key)
    return flag


def read_state(value: Any) -> str:
    if type(value) is str and (state := _USUAL_STATES.get(value)):
        return state
    if value is None:  # Protobuf leaves out an enum's first value.
        return "unknown"
    if type(value) in (str, int) and (state := _STATE_BY_LETTERS.get(letters(str(value)).removeprefix("taskstate"))):
        return state
    raise BadEvent(f"{shown(value)} is not a task state ({', '.join(STATES)})", "state")


def as_decimal(value: Any) -> Decimal | None:
    """The exact value of a number, or of a string that holds one."""
    if type(value) is int:
        return Decimal(value)
    if isinstance(value, float):
        value = value.text if type(value) is LongNumber else repr(value)
    return Decimal(value) if type(value) is str and _NUMBER.fullmatch(value := value.strip()) else None


def _quantity(value: Any, field: str) -> Decimal:
    number = as_decimal(value)
    if number is None:
        if type(value) is str and "," in value:
            raise BadEvent(f"{shown(value)} is ambiguous: write a decimal point and no thousands separator", field)
        raise wrong_type(value, "a number", field)
    if number < 0:
        raise BadEvent(f"must not be negative, but is {shown(value)}", field)
    return number


def optional_amount(owner: Object, key: str, limits: Limits) -> Money | None:
    value = owner.get(key)
    if value is None or value == "":
        return None
    amount = _quantity(value, key)
    if amount > limits.amount or (money := to_money(amount)) > MOST_MONEY:
        raise BadEvent(f"{shown(value)} is above the amount limit of {limits.amount:,}", key)
    return money


def read_count(owner: Object, key: str) -> int:
    value = owner.get(key)
    if type(value) is int and 0 <= value <= _MOST_COUNT:
        return value
    if value is None:
        return 0
    count = _quantity(value, key)
    if count > _MOST_COUNT:
        raise BadEvent(f"{shown(value)} is above the limit of {_MOST_COUNT:,}", key)
    if count != int(count):
        raise wrong_type(value, "a whole number", key)
    return int(count)

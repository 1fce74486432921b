"""Decodes a large event in small steps, so that it neither fills the memory nor holds up other threads."""

import re
from functools import partial
from typing import Any

import msgspec

from tasks.wire import scanning
from tasks.wire.decoding import decode, too_deep
from tasks.wire.errors import BadEvent, PastLimit
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LongList, Run

_MANY_VALUES = 50_000
_CHECKED = Limits(nesting=2**30)  # for text whose depth is known to be within the limit
_SPACE = re.compile(rb"\s*+")
_SURROGATE = re.compile(rb"\\u[dD](?=[89a-fA-F])")


def decode_sparingly(raw: bytes, limits: Limits) -> Any:
    """Like `decode`, but where there are very many values, each long array is a LongList."""
    if _MANY_VALUES < len(raw) <= limits.bytes and sum(map(raw.count, (b",", b"[", b"{"))) > _MANY_VALUES:
        try:
            msgspec.json.decode(_SURROGATE.sub(rb"\\u0", raw), type=msgspec.Raw)  # `decode` mends half a pair.
            return _value(raw, _skip_space(raw, 0), 0, limits)[0]
        except PastLimit:
            raise
        except (BadEvent, msgspec.DecodeError, RecursionError):
            pass  # `decode` names the cause and the field.
    return decode(raw, limits)


def _value(raw: bytes, start: int, depth: int, limits: Limits) -> tuple[Any, int]:
    """The value, and where it ends."""
    from tasks.wire.windows import whole_items  # NumPy is loaded only when needed.

    if not raw.startswith((b"[", b"{"), start):
        end = scanning.end_of_value(raw, start)
        return decode(raw[start:end], limits), end
    is_list, end = raw.startswith(b"[", start), start
    runs: list[Run] = []
    members: dict[str, Any] = {}
    while not raw.startswith((b"]", b"}"), end):
        start = _skip_space(raw, end + 1)
        end, below = whole_items(raw, start)
        if depth + 1 + below > limits.nesting:
            raise too_deep(limits)
        if end > start and is_list:
            runs.append(partial(_elements, raw, start, end))
        elif end > start:
            members |= decode(b"{%s}" % raw[start:end], limits)
        elif not raw.startswith((b"]", b"}"), start):  # One long item.
            if not is_list:
                key, end = _value(raw, start, depth + 1, limits)
                start = _skip_space(raw, raw.index(b":", end) + 1)
            item, end = _value(raw, start, depth + 1, limits)
            end = _skip_space(raw, end)
            if is_list:
                runs.append([item].copy)
            else:
                members[key] = item
    if not is_list:
        return members, end + 1
    found = LongList(runs)
    for _ in found.runs():  # A bad number must be found now, even in a list that nobody reads.
        pass
    return found if runs else [], end + 1


def _elements(raw: bytes, start: int, end: int) -> list[Any]:
    return decode(b"[%s]" % raw[start:end], _CHECKED)


def _skip_space(raw: bytes, position: int) -> int:
    return found.end() if (found := _SPACE.match(raw, position)) else position

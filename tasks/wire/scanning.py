"""Finds where JSON values end without reading them, so that a bad one costs only itself."""

import re
from collections.abc import Iterator

STRING = rb'"(?:[^"\\]++|\\.)*+"'
_BRACKETS = re.compile(rb'(?:[^"\[\]{}]++|%s)*+(?:([\[{]++)|([\]}]++))' % STRING, re.DOTALL)
_SCALAR = re.compile(rb'%s|[^\s,:"\[\]{}]++' % STRING, re.DOTALL)
_SPACE = re.compile(rb"\s*+,?\s*+")
_KEY = re.compile(rb"(%s)\s*+:\s*+" % STRING, re.DOTALL)


def end_of_value(data: bytes, start: int) -> int:
    if data[start : start + 1] not in (b"{", b"["):
        if scalar := _SCALAR.match(data, start):
            return scalar.end()
        raise ValueError(f"a value is missing at offset {start}")
    depth, position = 0, start
    while run := _BRACKETS.match(data, position):
        position = run.end()
        depth += len(run[1]) if run[1] else -len(run[2])
        if depth <= 0:
            return position + depth
    raise ValueError("it is cut off")


def elements(array: bytes) -> Iterator[bytes]:
    """The text of each element of a JSON array."""
    position = _skip(array, 1)
    while array[position : position + 1] != b"]":
        end = end_of_value(array, position)
        yield array[position:end]
        position = _skip(array, end)


def members(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The text of each key, without its quotes, and of each value of a JSON object."""
    position = _skip(text, 1)
    while key := _KEY.match(text, position):
        end = end_of_value(text, key.end())
        yield key[1][1:-1], text[key.end() : end]
        position = _skip(text, end)
    if text[position:].strip() != b"}":
        raise ValueError(f"unexpected text at offset {position}" if text[position:] else "it is cut off")


def _skip(data: bytes, position: int) -> int:
    space = _SPACE.match(data, position)
    return space.end() if space else position

"""Finds where JSON values end without parsing them, so that a bad one does not spoil its neighbours."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

_STRING_CONTENT = rb'(?:[^"\\]++|\\.)*+'
_ONE_LINE_STRING_CONTENT = rb'(?:[^"\\\n]++|\\[^\n])*+'
ONE_LINE_STRING = rb'"%s"' % _ONE_LINE_STRING_CONTENT

_SCALAR = re.compile(rb'"%s"|[^\s,:"\[\]{}]++' % _STRING_CONTENT, re.DOTALL)
_KEY = re.compile(rb'"(%s)"\s*+:\s*+' % _STRING_CONTENT, re.DOTALL)
_SEPARATOR = re.compile(rb"\s*+,?\s*+")


def _balanced(depth: int) -> bytes:
    inner = rb"|%s(?=\s*+[,\]}])" % _balanced(depth - 1) if depth else b""
    return rb'[\[{](?:[^"\[\]{}]++|%s%s)*+[\]}]' % (ONE_LINE_STRING, inner)


# Matches nearly every object or array in one call. Scanner is for those that are very deep, broken or not yet all read.
SHALLOW_VALUE = re.compile(_balanced(12))


@cache
def _patterns(stop_at_damage: bool) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    content = _ONE_LINE_STRING_CONTENT if stop_at_damage else _STRING_CONTENT
    missing_comma = rb"(?=(\s*+\{)|)" if stop_at_damage else b""
    next_brackets = rb'(?:[^"\[\]{}]++|"%s")*+(?:([\[{]++)|([\]}]++)%s)?' % (content, missing_comma)
    return re.compile(content, re.DOTALL), re.compile(next_brackets, re.DOTALL)


class Scanner:
    """Counts the brackets of one object or array. It can continue when more text has been read.

    With `stop_at_damage` it stops where a value seems to run into the next one: at a line break inside a string, or
    at an object with no comma before it.
    """

    def __init__(self, stop_at_damage: bool = False, max_depth: int | None = None) -> None:
        self._rest_of_string, self._next_brackets = _patterns(stop_at_damage)
        self._max_depth = max_depth  # Passing it is reported once.
        self._depth, self._in_string = 0, False

    def scan(self, data: bytes, position: int) -> tuple[int, Literal["end", "out of text", "damage", "too deep"]]:
        """Returns where it stopped, and why."""
        while True:
            if not self._in_string:
                while (found := self._next_brackets.match(data, position)) and (group := found.lastindex):
                    position = found.end()
                    if group == 1:
                        self._depth += len(found[1])
                        if self._max_depth is not None and self._depth > self._max_depth:
                            self._max_depth = None
                            return position, "too deep"
                    else:
                        self._depth -= len(found[2])
                        if self._depth <= 0:
                            return position + self._depth, "end"
                        if group == 3:
                            return position, "damage"
                position = found.end() if found else position
            elif any(data.find(special, position) >= 0 for special in b'"\\\n'):  # Far quicker than the pattern.
                position = _skip(self._rest_of_string, data, position)
            else:
                position = len(data)
            if data[position : position + 2] in (b"", b"\\"):
                return position, "out of text"
            if not data.startswith(b'"', position):
                return position, "damage"
            self._in_string, position = not self._in_string, position + 1


def end_of_value(data: bytes, start: int) -> int:
    if not data.startswith((b"{", b"["), start):
        if scalar := _SCALAR.match(data, start):
            return scalar.end()
        raise ValueError(f"a value is missing at offset {start}")
    if value := SHALLOW_VALUE.match(data, start):
        return value.end()
    end, reason = Scanner().scan(data, start)
    if reason != "end":
        raise ValueError("it is cut off")
    return end


def elements(array: bytes) -> Iterator[bytes]:
    """The text of each element of a JSON array."""
    position = _skip(_SEPARATOR, array, 1)
    while array[position : position + 1] != b"]":
        end = end_of_value(array, position)
        yield array[position:end]
        position = _skip(_SEPARATOR, array, end)


def members(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The text of each key, without its quotes, and of each value of a JSON object."""
    position = _skip(_SEPARATOR, text, 1)
    while key := _KEY.match(text, position):
        end = end_of_value(text, key.end())
        yield key[1], text[key.end() : end]
        position = _skip(_SEPARATOR, text, end)
    if text[position:].strip() != b"}":
        raise ValueError(f"unexpected text at offset {position}" if text[position:] else "it is cut off")


def _skip(pattern: re.Pattern[bytes], data: bytes, position: int) -> int:
    found = pattern.match(data, position)
    return found.end() if found else position

"""Finds where JSON values end without parsing them, so that a bad one does not spoil its neighbours."""

import re
from collections.abc import Iterator
from functools import cache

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
def _patterns(string_content: bytes) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    next_brackets = rb'(?:[^"\[\]{}]++|"%s")*+(?:([\[{]++)|([\]}]++))?' % string_content
    return re.compile(string_content, re.DOTALL), re.compile(next_brackets, re.DOTALL)


class Scanner:
    """Counts the brackets of one object or array. It can continue when more text has been read."""

    OPENED, CLOSED, OUT_OF_TEXT, UNCLOSED_STRING = range(4)

    def __init__(self, strings_end_with_line: bool = False) -> None:
        content = _ONE_LINE_STRING_CONTENT if strings_end_with_line else _STRING_CONTENT
        self._rest_of_string, self._next_brackets = _patterns(content)
        self._in_string = False
        self.depth = 0

    def step(self, data: bytes, position: int) -> tuple[int, int]:
        """Moves past the next run of brackets. Returns the new position, and which of the four cases was met."""
        while True:
            if not self._in_string:
                found = self._next_brackets.match(data, position)
                assert found is not None
                position, (opening, closing) = found.end(), found.groups()
                if opening:
                    self.depth += len(opening)
                    return position, self.OPENED
                if closing:
                    self.depth -= len(closing)
                    return position + min(self.depth, 0), self.CLOSED
            elif any(data.find(special, position) >= 0 for special in b'"\\\n'):  # Far quicker than the pattern.
                position = _skip(self._rest_of_string, data, position)
            else:
                position = len(data)
            if data[position : position + 2] in (b"", b"\\"):
                return position, self.OUT_OF_TEXT
            if not data.startswith(b'"', position):
                return position, self.UNCLOSED_STRING
            self._in_string, position = not self._in_string, position + 1


def end_of_value(data: bytes, start: int) -> int:
    if not data.startswith((b"{", b"["), start):
        if scalar := _SCALAR.match(data, start):
            return scalar.end()
        raise ValueError(f"a value is missing at offset {start}")
    if value := SHALLOW_VALUE.match(data, start):
        return value.end()
    scanner, position = Scanner(), start
    while True:
        position, met = scanner.step(data, position)
        if met == Scanner.OUT_OF_TEXT:
            raise ValueError("it is cut off")
        if scanner.depth <= 0:
            return position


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

"""The JSON values of a file, one at a time. After a broken one, reading resumes at the next line that can begin one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from tasks.wire.decoding import decode, too_large
from tasks.wire.errors import BadEvent, NotJson, shown
from tasks.wire.files import printed
from tasks.wire.files.blocks import Window, plain_text
from tasks.wire.limits import Limits
from tasks.wire.scanning import ONE_LINE_STRING, SHALLOW_VALUE, Scanner

_AHEAD = 8192  # enough to see the head of a list, or the indent of a line
_DEEPEST_INDENT = 64

_SCALAR = rb"(?:%s|[\w.+-]++)" % ONE_LINE_STRING
_BETWEEN_VALUES = re.compile(rb"(?:[\s,\x1a\x1e]++|\xef\xbb\xbf|\xc2\xa0)*+")
_ELEMENT = re.compile(rb"%s(?=\s*+(?:,|\][ \t]*+(?:[\n,}]|\Z)))" % _SCALAR)

# A ListTasks answer or a saved batch is opened like an array, so that it may be of any size.
_BESIDE_LIST = rb'"(?i:jsonrpc|id|next_?PageToken|page_?Size|total_?Size|batch|sent_?At|source)"\s*:\s*%s' % _SCALAR
_OPENING = rb"\{\s*(?:%s\s*,\s*)*+" % _BESIDE_LIST
_LIST_HEAD = re.compile(rb'%s(?:"result"\s*:\s*%s)?"(?i:tasks|events)"\s*:\s*\[' % (_OPENING, _OPENING))
_PAGING = {"nextPageToken", "pageSize", "totalSize"}
_LIST_TAIL = re.compile(rb"\](?:(?:\s*,\s*%s\s*:\s*%s)*+[\s,]*+\}){0,2}" % (ONE_LINE_STRING, _SCALAR))


class Entry(NamedTuple):
    line: int
    raw: bytes
    value: Any
    error: BadEvent | None = None
    advice: str = ""  # on what would be read instead


@lru_cache(maxsize=2 * _DEEPEST_INDENT)
def _line_start(indent: int, then: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"\n(?:\xef\xbb\xbf)?[ \t]{0,%d}%s" % (indent, then))


class Entries:
    """Reads JSON Lines, arrays, pretty-printed objects and server-sent events alike, and any mix of them."""

    def __init__(self, chunks: Iterable[bytes], limits: Limits) -> None:
        self.limits = limits
        self._text = Window(plain_text(chunks))
        self._indent = 0  # of the line on which the value begins
        self._list_line: int | None = None  # where the open list began

    def __iter__(self) -> Iterator[Entry]:
        text, entry = self._text, None
        while first := self._next_character():
            line = text.line
            if first == b"[" and (self._list_line is None or (self._list_line < line and not self._indent)):
                self._list_line = line
                text.drop(1)
            elif first == b"{" and (end := text.span(_LIST_HEAD)):
                self._list_line = line
                text.drop(end)
            elif first == b"]" and self._list_line is not None:
                self._list_line = None
                text.drop(text.span(_LIST_TAIL) or 1)
            else:
                entry = self._value() if first in b"{[" else self._stray_text()
                if not _is_empty_list(entry.value):
                    yield entry
        if text.failure is not None:
            yield Entry(max(1, text.line), b"", None, BadEvent(str(text.failure)))
        elif self._list_line is not None and not (entry and entry.error):
            cause = f"the file is cut off: the list that begins on line {self._list_line} never ends"
            yield Entry(text.line, b"", None, BadEvent(cause))

    def _next_character(self) -> bytes:
        text = self._text
        while True:
            text.fill(_AHEAD)
            space = text.text(0, text.span(_BETWEEN_VALUES) or 0)
            if (last_break := space.rfind(b"\n")) >= 0:
                self._indent = min(len(space) - last_break - 1, _DEEPEST_INDENT)
            text.drop(len(space))
            if not space or len(text) >= _AHEAD:
                return text.text(0, 1)

    def _value(self) -> Entry:
        text, line = self._text, self._text.line
        end = text.span(SHALLOW_VALUE)
        if end is None:
            end, oversize = self._scan()
            if oversize:
                text.drop(end)
                return Entry(line, b"", None, too_large(self.limits))
        entry = self._decoded(end)
        if isinstance(entry.error, NotJson) and (cut := text.find(self._next_value(), end)) is not None:
            entry, end = self._decoded(cut), cut  # It was never closed, and ran into its neighbours.
        text.drop(end)
        return entry

    def _decoded(self, end: int) -> Entry:
        if end > self.limits.bytes:
            return Entry(self._text.line, b"", None, too_large(self.limits))
        raw = self._text.text(0, end)
        try:
            return Entry(self._text.line, raw, decode(raw, self.limits))
        except BadEvent as error:
            return Entry(self._text.line, b"", None, error, printed.advice(raw[: printed.SAMPLE]))

    def _next_value(self) -> re.Pattern[bytes]:
        return _line_start(self._indent, rb"[\[{]")

    def _scan(self) -> tuple[int, bool]:
        """The end of a long, deep or broken value, and whether its beginning was dropped for being over the limit."""
        text, next_value = self._text, self._next_value()
        scanner = Scanner(stop_at_damage=True, max_depth=self.limits.nesting)
        offset, oversize = 0, False
        while True:
            position, reason = scanner.scan(text.data, text.start + offset)
            offset = position - text.start
            if reason == "out of text":
                if offset > self.limits.bytes or oversize:
                    if (cut := text.find(next_value, len(text))) is not None:
                        return cut, oversize
                    passed = max(0, offset - 2 * _DEEPEST_INDENT)
                    text.drop(passed)
                    offset, oversize = offset - passed, True
                if not text.more():
                    break
            elif reason == "end":
                return offset, oversize
            elif reason == "damage" or text.find(next_value, offset) is not None:
                break
        end, dropped = self._until(next_value)
        return end, oversize or dropped

    def _until(self, pattern: re.Pattern[bytes]) -> tuple[int, bool]:
        """The offset of the next match, or of the end. Text past the size limit is dropped on the way."""
        text, offset, oversize = self._text, 0, False
        while (found := text.find(pattern, len(text), offset)) is None:
            offset = max(0, len(text) - 2 * _DEEPEST_INDENT)
            if offset > self.limits.bytes or oversize:
                text.drop(offset)
                offset, oversize = 0, True
            if not text.more():
                return len(text), oversize
        return found, oversize

    def _stray_text(self) -> Entry:
        text, line = self._text, self._text.line
        end = text.span(_ELEMENT) if self._list_line is not None else None
        seen = shown(text.text(0, min(end or 80, 80)).partition(b"\n")[0].decode(errors="replace"))
        if end is None:
            if self._list_line == line:  # It was no list, but a line such as "[INFO] started".
                self._list_line = None
            # What is indented further is the rest of the same thing.
            end, oversize = self._until(_line_start(self._indent, rb"[^\s}]|\n[ \t]*\{"))
            if oversize:
                text.drop(end)
                return Entry(line, b"", None, too_large(self.limits))
        advice = printed.advice(text.text(0, min(end, printed.SAMPLE)))
        text.drop(end)
        return Entry(line, b"", None, BadEvent(f"not a JSON object: {seen}"), advice)


def _is_empty_list(value: Any) -> bool:
    """Protobuf leaves `tasks` out of a ListTasks answer that has none."""
    answer = value.get("result", value) if type(value) is dict else None
    return type(answer) is dict and 0 < len(answer) <= 3 and answer.keys() <= _PAGING

"""Decompresses and decodes a file, and blanks out the framing around its JSON. Line numbers are preserved."""

import re
from collections.abc import Iterable, Iterator

from tasks.wire.gunzip import GZIP_MAGIC, BadGzip, gunzip
from tasks.wire.text import peek, utf8_chunks

_OTHER_ARCHIVES = {b"PK\x03\x04": "zip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}

_LONGEST_HELD_LINE = 64 * 1024
# All of server-sent events but their data; comments; code fences; a response's head as `curl -i` saves it.
_FRAMING = re.compile(
    rb"\n(?:\xef\xbb\xbf)?(?:data: ?(?:\[DONE\])?|(?:event:|id:|retry:|//|#|```)[^\n]*|:(?! *[\"{\[])[^\n]*"
    rb"|(HTTP/[0-9.]+ [0-9]{3}[^\n]*(?:\n(?!data:)[A-Za-z0-9-]+:[^\n]*)*))"
)


class BadFile(ValueError):
    """The rest of the file cannot be read."""


def plain_text(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Adds a line break at the start, so that patterns match the first line like any other."""
    return _unframed(utf8_chunks(_unpacked(iter(chunks))))


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        head, chunks = peek(chunks)
        if head.startswith(GZIP_MAGIC):
            head, chunks = peek(gunzip(chunks))
        for magic, name in (_OTHER_ARCHIVES | {GZIP_MAGIC: "twice gzipped"}).items():
            if head.startswith(magic):
                raise BadFile(f"this is a {name} file: unpack it first")
        yield from chunks
    except BadGzip as error:
        raise BadFile(str(error)) from None


def _unframed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    held = b"\n"
    try:
        for chunk in chunks:
            text = held + chunk
            if b"\r" in text:  # JSON has none inside a string. One at the very end may be half of a CRLF.
                text = text.replace(b"\r\n", b"\n")
                text = text[:-1].replace(b"\r", b"\n") + text[-1:]
            cut = text.rfind(b"\n", -_LONGEST_HELD_LINE)
            if cut < 0:
                cut = len(text) - text.endswith(b"\r")
            held = text[cut:]
            yield _strip_framing(text[:cut])
    except BadFile:
        yield _strip_framing(held)
        raise
    yield _strip_framing(held)


def _strip_framing(text: bytes) -> bytes:
    return _FRAMING.sub(lambda found: b"\n" * (1 + found[1].count(b"\n")) if found[1] else b"\n", text)


class Window:
    """The part of the text that is in memory. Offsets count from `start`, so they stay valid when more is read."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self.data, self.start = b"", 0
        self.line = 0
        self.failure: BadFile | None = None  # why the text ended early

    def __len__(self) -> int:
        return len(self.data) - self.start

    def more(self) -> bool:
        """Read on, by at least a quarter of what is held, so that copying stays linear."""
        pieces, wanted = [], len(self) // 4 + 1
        try:
            while wanted > 0 and (block := next(self._blocks, None)) is not None:
                pieces.append(block)
                wanted -= len(block)
        except BadFile as failure:
            self.failure = failure
        if not any(pieces):
            return False
        self.data, self.start = b"".join([memoryview(self.data)[self.start :], *pieces]), 0
        return True

    def fill(self, size: int) -> None:
        while len(self.data) - self.start < size and self.more():
            pass

    def span(self, pattern: re.Pattern[bytes], offset: int = 0) -> int | None:
        """Where a match at `offset` ends."""
        found = pattern.match(self.data, self.start + offset)
        return None if found is None else found.end() - self.start

    def find(self, pattern: re.Pattern[bytes], end: int, offset: int = 0) -> int | None:
        found = pattern.search(self.data, self.start + offset, self.start + end)
        return None if found is None else found.start() - self.start

    def text(self, offset: int, end: int) -> bytes:
        return self.data[self.start + offset : self.start + end]

    def drop(self, size: int) -> None:
        self.line += self.data.count(b"\n", self.start, self.start + size)
        self.start += size

"""The part of a file's text that is in memory."""

import re
from collections.abc import Iterator

from tasks.wire.files.blocks import BadFile


class Window:
    """`data[start:]` is unread. Offsets are counted from `start`, so they hold when more is read."""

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

    def lacks(self, characters: bytes, offset: int) -> bool:
        return all(self.data.find(character, self.start + offset) < 0 for character in characters)

    def text(self, offset: int, end: int) -> bytes:
        return self.data[self.start + offset : self.start + end]

    def drop(self, size: int) -> None:
        self.line += self.data.count(b"\n", self.start, self.start + size)
        self.start += size

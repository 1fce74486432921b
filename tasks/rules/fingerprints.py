"""Finding the runs of words that two texts share.

A window is PASSAGE words in a row. Its fingerprint is the lowest hash among its runs of SHORTEST words, so equal
windows have equal fingerprints, and neighbouring windows mostly share one. This is the method known as winnowing.
Fingerprints are stored, so a change to any hash here needs a migration that indexes all text again.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from tasks.rules.passages import PASSAGE, SHORTEST, Span

Hashes: TypeAlias = NDArray[Any]  # of np.uint64, which NumPy's own types lose track of in a shift
Positions: TypeAlias = NDArray[np.intp]

BREAK = b""  # in place of a word: no passage crosses it
KEY_BITS = 36

_ODD = np.uint64(0x9E3779B97F4A7C15)
_WEIGHTS = np.cumprod(np.full(SHORTEST, _ODD))
_TO_KEY = np.uint64(64 - KEY_BITS)
NO_HASHES: Hashes = np.empty(0, np.uint64)
NO_POSITIONS: Positions = np.empty(0, np.intp)


class Text:
    def __init__(self, words: list[bytes]) -> None:
        self.words = words
        self._ids = np.fromiter(map(crc32, words), np.uint64, len(words))

    @cached_property
    def _grams(self) -> Hashes:
        return np.correlate(self._ids, _WEIGHTS) if len(self.words) >= SHORTEST else NO_HASHES

    @cached_property
    def windows(self) -> Positions:
        """The position at which each window begins."""
        count = max(0, len(self.words) - PASSAGE + 1)
        if not count or BREAK not in self.words:
            return np.arange(count)
        breaks = np.cumsum([False, *(not word for word in self.words)])
        return np.flatnonzero(breaks[PASSAGE:] == breaks[:-PASSAGE])

    @cached_property
    def fingerprints(self) -> Hashes:
        """One for each position at which a window could begin."""
        if len(self.words) < PASSAGE:
            return NO_HASHES
        lowest = self._grams
        for step in (1, 2, 4, 1):  # Each widens the reach, to the nine runs that a window has.
            lowest = np.minimum(lowest[:-step], lowest[step:])
        return _keys(lowest)

    @cached_property
    def keys(self) -> Hashes:
        found = self.fingerprints[self.windows] if BREAK in self.words else self.fingerprints
        return distinct(found[_changes(found)])  # Neighbours mostly share one, so far fewer are left to sort.

    @cached_property
    def sketch(self) -> bytes:
        """A byte for each word. A short artifact has no window, and is looked for in this."""
        return self._ids.astype(np.uint8).tobytes()

    @cached_property
    def _sorted(self) -> tuple[Hashes, Positions]:
        hashes = self._grams[self.windows] * _ODD + self._grams[self.windows + SHORTEST]
        order = np.argsort(hashes, kind="stable")
        return hashes[order], self.windows[order]

    def shared_with(self, other: "Text") -> tuple[Positions, Positions]:
        """Each window that the other text has too: where it begins here, and where it first begins there."""
        (mine, here), (theirs, there) = self._sorted, other._sorted
        fewer, more = sorted((mine, theirs), key=len)  # So that a long text costs little for each short one.
        if not len(fewer):
            return NO_POSITIONS, NO_POSITIONS
        common = distinct(fewer[more[np.searchsorted(more, fewer) % len(more)] == fewer])
        found = ranges(np.searchsorted(mine, common), np.searchsorted(mine, common, "right"))
        found = found[np.argsort(here[found])]
        here, there = here[found], there[np.searchsorted(theirs, mine[found])]
        same = np.ones(len(here), bool)
        for first, last in runs(here, there):  # Hashes can collide, so compare the words.
            a, b, length = here[first], there[first], last - first + PASSAGE - 1
            same[first:last] = self.words[a : a + length] == other.words[b : b + length]
        return here[same], there[same]

    def find(self, short: "Text") -> Iterator[int]:
        """Where all of a short text begins in this one."""
        length, start = len(short.words), -1
        while (start := self.sketch.find(short.sketch, start + 1)) >= 0:
            if self.words[start : start + length] == short.words:
                yield start


def sketch_keys(sketch: bytes) -> Hashes:
    """A key for each run of SHORTEST words."""
    count = len(sketch) - SHORTEST + 1
    return _keys(np.ndarray(count, "<u8", sketch, strides=1)) if count > 0 else NO_HASHES


def runs(here: Positions, there: Positions) -> Iterator[tuple[int, int]]:
    """The slices of matched windows in which both texts advance word by word."""
    ends = np.flatnonzero((np.diff(here) != 1) | (np.diff(there) != 1)) + 1
    return pairwise([0, *ends.tolist(), len(here)] if len(here) else [])


def covered(windows: Positions) -> list[Span]:
    """The words of some windows, which are given in order."""
    return merged([(int(windows[first]), int(windows[last - 1]) + PASSAGE) for first, last in runs(windows, windows)])


def merged(spans: list[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start, end))
    return found


def ranges(starts: Positions, ends: Positions) -> Positions:
    """All the positions from each start up to its end."""
    lengths = ends - starts
    return np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def distinct(hashes: Hashes) -> Hashes:
    """Sorted. `np.unique` takes several times as long."""
    hashes = np.sort(hashes)
    return hashes[_changes(hashes)]


def _changes(hashes: Hashes) -> NDArray[np.bool_]:
    """Whether each differs from the one before it."""
    return np.concatenate(([True], hashes[1:] != hashes[:-1]))[: len(hashes)]


def _keys(hashes: Hashes) -> Hashes:
    """Mixed again, since lowest hashes are not spread evenly."""
    return (hashes * _ODD) >> _TO_KEY

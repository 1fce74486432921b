"""Finding the runs of words that two texts share.

A window is PASSAGE words in a row. Its fingerprint is the lowest hash among its runs of SHORTEST words, so equal
windows have equal fingerprints, and neighbouring windows mostly share one. This is the method known as winnowing.
Fingerprints are stored, so a change to any hash here needs a migration that indexes all text again.
"""

from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from tasks.rules.passages import PASSAGE, SHORTEST, Span
from tasks.rules.words import in_blocks

Hashes: TypeAlias = NDArray[Any]  # of np.uint64, which NumPy's own types lose track of in a shift
Positions: TypeAlias = NDArray[np.intp]

KEY_BITS = 36

_BLOCK = 2**16  # words that are hashed at once
_TEXTS_AT_ONCE = 500
_ODD = np.uint64(0x9E3779B97F4A7C15)
_WEIGHTS = np.cumprod(np.full(SHORTEST, _ODD))
_TO_KEY = np.uint64(64 - KEY_BITS)
NO_HASHES: Hashes = np.empty(0, np.uint64)
NO_POSITIONS: Positions = np.empty(0, np.intp)


class Text:
    """Holds four bytes for each word, besides its letters."""

    def __init__(self) -> None:
        self._ids = array("I")  # a hash of each word, and 0 in a break
        self._letters = bytearray()  # each word, and a space
        self._breaks: list[Span] = []  # no passage touches them

    def __len__(self) -> int:
        return len(self._ids)

    def _add(self, text: str) -> None:
        for words in in_blocks(text):
            self._ids.fromlist([*map(crc32, words)])
            self._letters += b" ".join([*words, b""])

    def _add_break(self) -> None:
        self._breaks.append((len(self), len(self) + 1))
        self._ids.append(0)
        self._letters += b" "

    def _strike_out(self, start: int, end: int) -> None:
        if start < (end := min(end, len(self))):
            self._breaks.append((start, end))
            self._ids[start:end] = array("I", [0]) * (end - start)

    @cached_property
    def _whole(self) -> NDArray[np.bool_]:
        """Whether a window begins at each position at which one could."""
        whole = np.ones(max(0, len(self) - PASSAGE + 1), bool)
        for start, end in self._breaks:
            whole[max(0, start - PASSAGE + 1) : end] = False
        return whole

    def _blocks(self) -> Iterator[tuple[Hashes, NDArray[np.bool_]]]:
        """For some positions at a time: the hashes of their windows' runs, and `_whole`."""
        for start in range(0, len(self._whole), _BLOCK):
            yield _grams(self._ids[start : start + _BLOCK + PASSAGE - 1]), self._whole[start : start + _BLOCK]

    @cached_property
    def fingerprints(self) -> Hashes:
        """One for each position at which a window could begin."""
        return np.concatenate([NO_HASHES, *(_fingerprints(grams) for grams, _ in self._blocks())])

    @cached_property
    def keys(self) -> Hashes:
        found = (_fingerprints(grams)[whole] for grams, whole in self._blocks())
        # Neighbours mostly share one, so far fewer are left to sort.
        return distinct(np.concatenate([NO_HASHES, *(some[_changes(some)] for some in found)]))

    @cached_property
    def sketch(self) -> bytes:
        """A byte for each word. A short artifact has no window, and is looked for in this."""
        return np.asarray(self._ids).astype(np.uint8).tobytes()

    @cached_property
    def _sorted(self) -> tuple[Hashes, Positions]:
        found = ((grams[:-SHORTEST] * _ODD + grams[SHORTEST:])[whole] for grams, whole in self._blocks())
        hashes = np.concatenate([NO_HASHES, *found])
        order = np.argsort(hashes, kind="stable")
        hashes.sort()
        return hashes, np.flatnonzero(self._whole)[order] if self._breaks else order

    @cached_property
    def _spaces(self) -> Positions:
        return np.flatnonzero(np.frombuffer(self._letters, np.uint8) == ord(" "))

    def _spelling(self, start: int, length: int) -> bytearray:
        return self._letters[self._spaces[start - 1] + 1 if start else 0 : self._spaces[start + length - 1]]

    def shares_a_key(self, other: "Text") -> bool:
        fewer, more = sorted((self.keys, other.keys), key=len)
        return len(fewer) > 0 and bool((more.take(more.searchsorted(fewer), mode="clip") == fewer).any())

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
            same[first:last] = self._spelling(a, length) == other._spelling(b, length)
        return here[same], there[same]

    def find(self, short: "Text") -> Iterator[int]:
        """Where all of a short text begins in this one."""
        length, start = len(short), -1
        while (start := self.sketch.find(short.sketch, start + 1)) >= 0:
            if self._spelling(start, length) == short._spelling(0, length):
                yield start


AnyText = TypeVar("AnyText", bound=Text)


def with_keys(texts: Iterable[AnyText]) -> Iterator[AnyText]:
    """The same texts, with the keys of many found at once. For a short text, calling NumPy costs more than its work."""
    some, words = [], 0
    for text in texts:
        some.append(text)
        if (words := words + len(text._ids)) >= _BLOCK or len(some) == _TEXTS_AT_ONCE:
            _set_keys(some)
            yield from some
            some, words = [], 0
    _set_keys(some)
    yield from some


def _set_keys(texts: Iterable[Text]) -> None:
    plain = [text for text in texts if not text._breaks and len(text._ids) <= _BLOCK]
    ids = array("I", b"".join([text._ids for text in plain]))
    found, firsts = NO_HASHES, np.arange(len(plain) + 1, dtype=np.uint64) << KEY_BITS
    if len(ids) >= PASSAGE:
        owners = firsts[:-1].repeat([len(text._ids) for text in plain])
        starts, ends = owners[: 1 - PASSAGE], owners[PASSAGE - 1 :]
        found = (starts | _fingerprints(_grams(ids)))[starts == ends]
        found = distinct(found[_changes(found)])
    keys = found & (2**KEY_BITS - 1)
    for text, (start, end) in zip(plain, pairwise(found.searchsorted(firsts).tolist()), strict=True):
        text.keys = keys[start:end]


def _grams(ids: "array[int]") -> Hashes:
    """A hash of each run of SHORTEST words."""
    return np.correlate(np.asarray(ids).astype(np.uint64), _WEIGHTS)


def _fingerprints(lowest: Hashes) -> Hashes:
    for step in (1, 2, 4, 1):  # Each widens the reach, to the nine runs that a window has.
        lowest = np.minimum(lowest[:-step], lowest[step:])
    return _keys(lowest)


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

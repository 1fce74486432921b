"""A text as the differences from an earlier one. difflib would take quadratic time."""

from typing import TypeAlias

Delta: TypeAlias = list[bytes | tuple[int, int]]  # new bytes, or the start and end of some in the earlier text

_ANCHOR = 128  # bytes; shorter runs recur by chance in JSON
_MOST_SEARCHES, _MOST_SEARCHED = 256, 2**29  # Past either, the rest is kept as it is.


def between(old: bytes, new: bytes) -> Delta:
    """Strides double across what is new, so few searches are made, and at most as much again is kept needlessly."""
    delta: Delta = []
    done = position = expected = 0
    for _ in range(min(_MOST_SEARCHES, _MOST_SEARCHED // (len(old) + 1))):
        if len(anchor := new[position : position + _ANCHOR]) < _ANCHOR:
            break
        if (found := old.find(anchor, expected)) < 0 and (found := old.find(anchor, 0, expected + _ANCHOR)) < 0:
            position += max(position - done, _ANCHOR // 4)
            continue
        expected = found + _shared(old, found, new, position)
        delta += [new[done:position], (found, expected)]
        done = position = position + expected - found
    return [*delta, new[done:]]


def apply(old: bytes, delta: Delta) -> bytes:
    view = memoryview(old)
    return b"".join([step if isinstance(step, bytes) else view[step[0] : step[1]] for step in delta])


def _shared(old: bytes, start: int, new: bytes, position: int) -> int:
    """For how many bytes the two agree from there on."""
    length = 0
    for size in (65536, 4096, 256, 16, 1):
        while (ahead := new[position + length : position + length + size]) and old.startswith(ahead, start + length):
            length += len(ahead)
    return length

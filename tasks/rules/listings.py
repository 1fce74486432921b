"""Tells what a snapshot adds to the parts that the one before it listed, without holding those."""

from bisect import bisect_left
from hashlib import blake2b
from itertools import accumulate

from msgspec import msgpack
from msgspec.structs import replace

from tasks.rules import bundles
from tasks.rules.content import Part


def listing(parts: list[Part]) -> tuple[int, str]:
    return sum(map(bundles.count, parts)), _digest(parts)


def added(parts: list[Part], earlier: tuple[int, str], size: int) -> list[Part] | None:
    """What follows earlier content of that listing and size, as more parts or more text. None: it has changed."""
    count, digest = earlier
    ends = list(accumulate(map(bundles.count, parts)))
    if (position := bisect_left(ends, count)) == len(parts):
        return None
    # A growing list is bundled alike each time, but for the bundle in which it ended.
    before, opened = parts[:position], bundles.parts_of(parts[position])
    known = len(opened) - (ends[position] - count)
    *same, last = opened[:known]
    cut = size - sum([len(part.data) for part in before + same])
    if _digest([*before, *bundles.bundled([*same, replace(last, data=last.data[:cut])])]) != digest:
        return None
    later = [*bundles.bundled(opened[known:]), *parts[position + 1 :]]
    if cut == len(last.data):
        return later
    return [replace(last, data=last.data[cut:]), *later] if last.kind == "text" else None


def _digest(parts: list[Part]) -> str:
    return blake2b(msgpack.encode(parts), digest_size=12).hexdigest()

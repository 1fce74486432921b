"""Finds the tasks that depend on discarded output. A discard is identified by the time of its decision."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from tasks.rules.units import Time

MOST = 16  # A task keeps the latest few, so that a long chain of discards takes linear memory.


def reach(starts: Mapping[Time, Iterable[int]], onward: Callable[[int], Iterable[int]]) -> dict[int, list[Time]]:
    """The discards that each task rests on, newest first. `starts` has those that rest directly on each."""
    found: dict[int, list[Time]] = defaultdict(list)
    for at in sorted(starts, reverse=True):
        waiting = list(starts[at])
        while waiting:
            task = waiting.pop()
            if len(held := found[task]) < MOST and at not in held:  # All below a full task are full too.
                held.append(at)
                waiting.extend(onward(task))
    return dict(found)


def write(times: Iterable[Time]) -> str:
    return ",".join(map(str, sorted(set(times), reverse=True)[:MOST]))


def read(text: str) -> set[Time]:
    return {int(at) for at in text.split(",") if at.isdecimal()}

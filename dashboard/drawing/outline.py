"""Which tasks of a tree get a row, when there are too many to draw.

A tree is given as each task's parent, by position. The first task is the root, and each is followed by all below it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

MOST_ABOVE = 6  # ancestors that are drawn for the sake of one task


class Line(NamedTuple):
    position: int
    level: int  # how many drawn tasks it is below
    folded: Sequence[int] = ()  # if any, the line stands for these tasks below `position`


def choose(parents: Sequence[int], rankings: Iterable[Iterable[int]], most: int, kept: Iterable[int] = ()) -> set[int]:
    """The root, those `kept`, then the best of each ranking in turn, with its ancestors if they are few."""
    chosen = {0, *kept}
    favoured = (each for each in chain.from_iterable(zip_longest(*rankings)) if each is not None)
    for position in favoured:
        if len(chosen) >= most:
            break
        path: list[int] = []
        while position not in chosen and len(path) <= MOST_ABOVE:
            path.append(position)
            position = parents[position]
        chosen.update(path[: most - len(chosen) if position in chosen else 1])
    return chosen


def outline(parents: Sequence[int], chosen: Collection[int]) -> list[Line]:
    """The chosen tasks in the tree's own order. Each other task is folded under its nearest chosen ancestor."""
    nearest = [0] * len(parents)
    folded = defaultdict(list)
    for position in range(1, len(parents)):
        nearest[position] = position if position in chosen else nearest[parents[position]]
        if position not in chosen:
            folded[nearest[position]].append(position)

    lines: list[Line] = []
    above: list[int] = []

    def close(until: int | None) -> None:
        while above and above[-1] != until:
            if (done := above.pop()) in folded:
                lines.append(Line(done, len(above) + 1, folded[done]))

    for position in sorted(chosen):
        close(nearest[parents[position]])
        lines.append(Line(position, len(above)))
        above.append(position)
    close(None)
    return lines

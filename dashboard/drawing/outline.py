"""Which tasks of a tree get a row, when there are too many to draw.

A tree is given as each task's parent, by position. The first task is the root, and each is followed by all below it.
"""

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
    """The chosen tasks in the tree's own order.

    The others are folded under their nearest chosen ancestor, in one line that stands where the first of them would.
    """
    lines, nearest, levels = [Line(0, 0)], [0] * len(parents), {0: 0}
    folded: dict[int, list[int]] = {}
    for position in range(1, len(parents)):
        nearest[position] = above = nearest[parents[position]]
        if position in chosen:
            nearest[position], levels[position] = position, levels[above] + 1
            lines.append(Line(position, levels[position]))
        elif above in folded:
            folded[above].append(position)
        else:
            folded[above] = [position]
            lines.append(Line(above, levels[above] + 1, folded[above]))
    return lines

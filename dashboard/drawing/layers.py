"""Columns for a directed graph, and an order within each that leaves few crossings.

Nothing here is random, and ties keep the order given, so the same graph is always drawn the same way.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import TypeAlias

Key: TypeAlias = Hashable
Pair: TypeAlias = tuple[Key, Key]
Neighbours: TypeAlias = Mapping[Key, Sequence[Key]]

_SWEEPS = 4


def adjacency(pairs: Iterable[Pair]) -> tuple[Neighbours, Neighbours]:
    """What lies to the left of each node, and to its right."""
    left: dict[Key, list[Key]] = defaultdict(list)
    right: dict[Key, list[Key]] = defaultdict(list)
    for tail, head in pairs:
        left[head].append(tail)
        right[tail].append(head)
    return left, right


def assign_columns(nodes: Sequence[Key], pairs: Sequence[Pair]) -> dict[Key, int]:
    """Every pair points to the right, except those that close a cycle."""
    order = _topological(nodes, adjacency(pairs)[1])
    rank = {node: place for place, node in enumerate(order)}
    left, right = adjacency((a, b) if rank[a] < rank[b] else (b, a) for a, b in pairs)
    column: dict[Key, int] = {}
    for node in order:
        column[node] = max((column[other] + 1 for other in left[node]), default=0)
    for node in reversed(order):  # A source stands beside its first reader, not at the far left.
        column[node] = min((column[other] - 1 for other in right[node]), default=column[node])
    return column


def order_columns(
    column: Mapping[Key, int], nodes: Sequence[Key], left: Neighbours, right: Neighbours
) -> list[list[Key]]:
    """Each column from top to bottom. Neighbours must be in adjacent columns."""
    columns: list[list[Key]] = [[] for _ in range(max(column.values()) + 1)]
    for node in _depth_first(nodes, left, right):  # This alone draws a tree with no crossing.
        columns[column[node]].append(node)

    best, fewest = list(columns), crossings(columns, right)
    for sweep in range(2 * _SWEEPS):
        if not fewest:
            break
        steps = range(len(columns))
        for fixed, free in pairwise(reversed(steps) if sweep % 2 else steps):
            columns[free] = _by_barycentre(columns[free], columns[fixed], right if sweep % 2 else left)
        if (count := crossings(columns, right)) < fewest:
            best, fewest = list(columns), count
    return best


def crossings(columns: Sequence[Sequence[Key]], right: Neighbours) -> int:
    count = 0
    for tails, heads in pairwise(columns):
        place = {node: index for index, node in enumerate(heads)}
        ends: list[int] = []
        for tail in tails:
            for end in sorted(place[head] for head in right[tail]):
                count += len(ends) - bisect_right(ends, end)
                insort(ends, end)
    return count


def _by_barycentre(free: list[Key], fixed: list[Key], towards: Neighbours) -> list[Key]:
    """Nodes with no neighbour on that side stay where they are."""
    place = {node: index for index, node in enumerate(fixed)}
    barycentre = {node: fmean([place[other] for other in towards[node]]) for node in free if towards[node]}
    moved = iter(sorted(barycentre, key=barycentre.__getitem__))
    return [next(moved) if node in barycentre else node for node in free]


def _topological(nodes: Sequence[Key], right: Neighbours) -> list[Key]:
    """Reverse post-order: in it, only the edges that close a cycle point backwards."""
    seen: set[Key] = set()
    finished: list[Key] = []
    for root in nodes:
        if root in seen:
            continue
        seen.add(root)
        stack = [(root, iter(right[root]))]
        while stack:
            for head in stack[-1][1]:
                if head not in seen:
                    seen.add(head)
                    stack.append((head, iter(right[head])))
                    break
            else:
                finished.append(stack.pop()[0])
    return finished[::-1]


def _depth_first(nodes: Sequence[Key], left: Neighbours, right: Neighbours) -> list[Key]:
    seen: dict[Key, None] = {}
    stack = list(reversed(nodes))
    while stack:
        if (node := stack.pop()) not in seen:
            seen[node] = None
            stack += reversed([*right[node], *left[node]])
    return list(seen)

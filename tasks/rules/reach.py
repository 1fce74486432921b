"""Sums over all that each task delegated, each delegate once, for many tasks at a time.

Tasks are numbered depth first, so that a subtree is one range of numbers. A tree or a chain then takes n log n in
all. Only second parents and cycles add ranges, and work for each task above them.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from tasks.rules.units import Time

Key = TypeVar("Key", bound=Hashable)


class Reach:
    def __init__(self, children: Mapping[int, Sequence[int]]) -> None:
        self._first: dict[int, int] = {}
        self._end: dict[int, int] = {}
        others: list[tuple[int, int]] = []  # the delegations that the numbering did not follow
        delegated = {child for some in children.values() for child in some}
        for root in sorted(children, key=delegated.__contains__):
            if root not in self._first:
                others += self._number(root, children)
        self._others = sorted(others)

    def _number(self, root: int, children: Mapping[int, Sequence[int]]) -> Iterator[tuple[int, int]]:
        self._first[root] = len(self._first)
        path = [(root, iter(children[root]))]
        while path:
            task, rest = path[-1]
            if (child := next(rest, None)) is None:
                self._end[path.pop()[0]] = len(self._first)
            elif child in self._first:
                yield self._first[task], child
            else:
                self._first[child] = len(self._first)
                path.append((child, iter(children.get(child, ()))))

    def _ranges(self, task: int) -> list[tuple[int, int]]:
        """Of its delegates, with no overlap. A task in a cycle is not its own delegate."""
        if task not in self._first:
            return []
        tops, followed = [task], dict[int, int]()
        for top in tops:
            index, stop = (bisect_left(self._others, (edge[top],)) for edge in (self._first, self._end))
            while index < stop:
                if index not in followed:
                    tops.append(self._others[index][1])
                after = followed.get(index, index + 1)
                followed[index], index = max(stop, after), after
        found, done, own = [], 0, self._first[task]
        for first, end in sorted({(self._first[top], self._end[top]) for top in tops}):
            if first >= done:
                found += [(first, own), (own + 1, end)] if first <= own < end else [(first, end)]
                done = end
        return [(first, end) for first, end in found if first < end]

    def sums(
        self, since: Mapping[int, Time], entries: Collection[tuple[Time, int, Key, int]]
    ) -> dict[int, Counter[Key]]:
        """For each task of `since` that has delegates, their entries (time, task, key, value) from that time on."""
        ranges = {task: found for task in since if (found := self._ranges(task))}
        edges = sorted({edge for some in ranges.values() for pair in some for edge in pair})
        times = sorted({since[task] for task in ranges})
        asked, due = defaultdict(list), defaultdict[int, Counter[tuple[int, Key]]](Counter)
        for task in ranges:
            asked[since[task]].append(task)
        for at, task, key, value in entries:
            due[bisect_right(times, at) - 1][bisect_right(edges, self._first.get(task, -1)), key] += value
        tree, sums = _SegmentTree(len(edges) + 1), {}
        for index in reversed(range(len(times))):
            for (place, key), value in due.pop(index, Counter()).items():
                tree.add(place, key, value)
            for task in asked[times[index]]:
                sums[task] = tree.sum((bisect_right(edges, a), bisect_right(edges, b)) for a, b in ranges[task])
        return sums


class _SegmentTree:
    def __init__(self, size: int) -> None:
        self._size = size
        self._nodes: dict[int, Counter] = defaultdict(Counter)

    def add(self, place: int, key: Hashable, value: int) -> None:
        place += self._size
        while place:
            self._nodes[place][key] += value
            place //= 2

    def sum(self, ranges: Iterable[tuple[int, int]]) -> Counter:
        found: Counter = Counter()
        for first, end in ranges:
            low, high = first + self._size, end + self._size
            while low < high:
                if low % 2:
                    found.update(self._nodes.get(low, ()))
                if high % 2:
                    found.update(self._nodes.get(high - 1, ()))
                low, high = (low + 1) // 2, high // 2
        return found


def first_above(children: Mapping[int, Sequence[int]], tasks: Iterable[int]) -> dict[int, int]:
    """Each of `tasks` and their delegates, with the first of `tasks` that is above it or is itself."""
    found: dict[int, int] = {}
    for top in tasks:
        waiting = [top]
        while waiting:
            if (task := waiting.pop()) not in found:
                found[task] = top
                waiting += children.get(task, ())
    return found

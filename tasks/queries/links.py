"""The links of a lineage graph.

Where each turn of a chat references all before it, a thousand tasks have half a million links, and a page draws a few
hundred. So they are read as one row for each task, and a `Link` is made only when it is asked for.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from typing import NamedTuple, TypeAlias

from msgspec.json import decode

from tasks.db.sql import among, gathered, many, select
from tasks.rules.lineage import SPREADING

Pair: TypeAlias = tuple[int, int]  # upstream, downstream
Targets: TypeAlias = dict[int, dict[int, int]]  # by task, what it rests on, and the kinds of each link as bits

# Each kind's column of `edge`. What says most comes first.
_COLUMNS = {
    "resumes": "resumed_at",
    "declared": "declared",
    "quoted": "quoted",
    "delegated": "delegated_at",
    "referenced": "referenced_at",
}
_BITS = " + ".join(f"CASE WHEN {name} IS NULL THEN 0 ELSE {1 << n} END" for n, name in enumerate(_COLUMNS.values()))
_KINDS = [tuple(kind for n, kind in enumerate(_COLUMNS) if bits >> n & 1) for bits in range(1 << len(_COLUMNS))]
_SPREADING = ", ".join(f"'{level}'" for level in sorted(SPREADING))


class Link(NamedTuple):
    kinds: tuple[str, ...]  # none when the task that made it is hidden
    marked: bool  # on a path from a canceled or failed task, through tasks that are warned about it


class Links(Mapping[Pair, Link]):
    def __init__(self, targets: Targets, is_marked: Callable[[int, int], bool]) -> None:
        self.targets, self._is_marked = targets, is_marked

    def __getitem__(self, pair: Pair) -> Link:
        return Link(_KINDS[self.targets[pair[1]][pair[0]]], self._is_marked(*pair))

    def __iter__(self) -> Iterator[Pair]:
        return ((target, task) for task, targets in self.targets.items() for target in targets)

    def __len__(self) -> int:
        return sum(map(len, self.targets.values()))

    def marked(self) -> "Links":
        kept = {
            task: {target: bits for target, bits in targets.items() if self._is_marked(target, task)}
            for task, targets in self.targets.items()
        }
        return Links(kept, self._is_marked)

    def within(self, keys: set[int]) -> "Links":
        kept = {
            task: targets if keys.issuperset(targets) else {key: targets[key] for key in keys.intersection(targets)}
            for task, targets in self.targets.items()
            if task in keys
        }
        return Links(kept, self._is_marked)


def resolved(pks: Collection[int], seen: str) -> Targets:
    """`seen` is a SQL condition on each `edge`."""
    query = f"""SELECT task_id, {gathered(f"target_id * {len(_KINDS)} + {_BITS}")} FROM edge
                WHERE task_id {among()} AND target_id != task_id AND {seen} GROUP BY task_id"""
    found: Targets = defaultdict(dict)
    width, mask = len(_COLUMNS), len(_KINDS) - 1
    for task, packed in select(query, many(pks)):
        targets = found[task]
        for edge in decode(packed):  # One target can be named with its agent, named without it, and quoted.
            target = edge >> width
            targets[target] = targets.get(target, 0) | edge & mask
    return found


def unresolved(pks: Collection[int], seen: str) -> list[tuple[int, str | None, str, int]]:
    """The task, the agent and id that it named, and the kinds."""
    query = f"""SELECT task_id, named_agent, named_id, {_BITS} FROM edge
                WHERE task_id {among()} AND target_id IS NULL AND {seen}"""
    return select(query, many(pks))


def marking(pks: Collection[int], warnings: str) -> Callable[[int, int], bool]:
    """Whether a link between two of these is marked: a warning came by it, or both ends are warned about one task."""
    query = f"""SELECT task_id, {gathered("via_id")}, {gathered("source_id")} FROM {warnings} w
                WHERE task_id {among()} AND level IN ({_SPREADING}) GROUP BY task_id"""
    rows = {task: lists for task, *lists in select(query, many(pks))}
    vias = cache(lambda task: frozenset(decode(rows[task][0])))
    sources = cache(lambda task: frozenset(decode(rows[task][1])))

    def is_marked(target: int, task: int) -> bool:
        if task not in rows:
            return False
        return target in vias(task) or (target in rows and not sources(task).isdisjoint(sources(target)))

    return is_marked

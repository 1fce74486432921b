"""The short lists of tasks in a confirmation."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from tasks.queries import graph
from tasks.queries.visibility import can_see
from tasks.rules.access import Scope
from tasks.rules.task import Task

UNFOLDED, MOST_NAMED = 3, 50


class Item(NamedTuple):
    pk: str
    task: Task | None  # None: outside the viewer's scope
    depth: int
    offered: bool  # it can be ticked
    no_url: bool


class Listed(NamedTuple):
    first: list[Item]
    folded: list[Item]
    unnamed: int
    total: int
    offered: int
    no_url: int


def listed(
    pks: Sequence[int],
    scope: Scope,
    depths: Mapping[int, int] | None = None,
    offered: Collection[int] = (),
    no_url: Collection[int] = (),
) -> Listed:
    """Names the first of `pks`, nearest first."""
    named, offered, no_url, depths = pks[:MOST_NAMED], set(offered), set(no_url), depths or {}
    tasks = {pk: task for pk, task in graph.folded(named).items() if can_see(scope, task.agent)}
    items = [Item(str(pk), tasks.get(pk), depths.get(pk, 0), pk in offered, pk in no_url) for pk in named]
    items.sort(key=lambda item: item.depth)
    cut = UNFOLDED if len(items) > UNFOLDED + 1 else len(items)  # A fold over one row saves nothing.
    return Listed(items[:cut], items[cut:], len(pks) - len(items), len(pks), len(offered), len(no_url))

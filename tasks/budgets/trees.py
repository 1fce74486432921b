"""The workflows of some tasks, read from the delegations themselves.

A cancel cannot be taken back, so a delegation counts here as soon as it is stored, even if it is not yet derived.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from tasks.db.sql import among, many, select
from tasks.derived import freshness
from tasks.queries import graph

_DELEGATED = "edge.delegated_at IS NOT NULL"


class Tops(NamedTuple):
    roots: list[int]  # the first tasks of the workflows
    delegates: set[int]  # the other tasks on the way up to them


def tops(pks: Collection[int]) -> Tops:
    above = graph.walk(pks, "down", where=_DELEGATED)
    query = f"SELECT target_id, task_id FROM edge WHERE target_id {among()} AND {_DELEGATED} AND task_id != target_id"
    parents, children = defaultdict(list), defaultdict(list)
    for child, parent in select(query, many(above)):
        parents[child].append(parent)
        children[parent].append(child)
    roots = [pk for pk in above if pk not in parents]
    left = set(above).difference(_reached(roots, children))
    for pk in sorted(left):  # A cycle that nothing delegated to begins with the task that was heard of first.
        if pk in left and set(_reached([pk], parents)) <= set(below := _reached([pk], children)):
            roots.append(pk)
            left.difference_update(below)
    return Tops(roots, set(above).difference(roots))


def members(roots: Collection[int]) -> dict[int, list[int]]:
    """By first task: each task once, nearest first."""
    query = f"SELECT task_id, target_id FROM edge WHERE task_id {among()} AND {_DELEGATED} AND target_id IS NOT NULL"
    children = defaultdict(list)
    for parent, child in select(query, many(graph.walk(roots, "up", where=_DELEGATED))):
        children[parent].append(child)
    return {root: _reached([root], children) for root in roots}


def resolve(pks: Collection[int]) -> set[int]:
    """Derives the delegations by or to these tasks, if any waits. Returns the tasks of those that still wait."""
    return _unresolved(pks) if _unresolved(pks) and not freshness.for_cancel() else set()


def _unresolved(pks: Collection[int]) -> set[int]:
    pairs = f"""SELECT edge.task_id, task.id FROM edge JOIN task ON task.a2a_id = edge.named_id
                WHERE edge.target_id IS NULL AND {_DELEGATED}"""
    query = f"{pairs} AND edge.task_id {among()} UNION {pairs} AND task.id {among()}"
    return {pk for pair in select(query, *[many(pks)] * 2) for pk in pair}


def _reached(start: Sequence[int], links: Mapping[int, list[int]]) -> list[int]:
    found, seen = list(start), set(start)
    for pk in found:  # It grows meanwhile.
        for other in links.get(pk, ()):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found

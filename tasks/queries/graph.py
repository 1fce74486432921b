"""The lineage graph, as the rules want it."""

from collections.abc import Collection, Iterable, Mapping
from itertools import compress
from typing import Literal, TypeAlias

import msgspec

from tasks.db.sql import Row, among, many, select, select_at_once, select_columns
from tasks.eventlog.recovery import task_reader
from tasks.queries import visibility
from tasks.rules.access import Scope
from tasks.rules.lineage import Edge, Node
from tasks.rules.task import Task

Side: TypeAlias = Literal["up", "down"]

ALL = 2**62  # as a limit on a walk
EDGE_COLUMNS = ("task_id", "target_id", "referenced_at", "delegated_at", "resumed_at", "declared", "quoted", "shared")
# SQL for `Task.doubt`, on `task`.
DOUBT = """(SELECT SUBSTR(MIN(name), 6) FROM failed_check
            WHERE task_id = task.id AND task.ended_at IS NULL AND name IN ('task_lost', 'task_stalled'))"""
_LEVELS = 32  # of a whole walk that are read one by one
_NOTHING: Mapping[str, int] = {}


def walk(pks: Collection[int], side: Side, scope: Scope = None, most: int = ALL, where: str = "TRUE") -> list[int]:
    """These tasks, then those that they rest on ("up") or that rest on them ("down"), nearest first.

    `where` is a SQL condition on each `edge` that is followed.
    """
    near, far = ("task_id", "target_id") if side == "up" else ("target_id", "task_id")
    # UNION over ids alone visits each task once; depths or paths would multiply on diamonds. Both databases walk
    # breadth first, and stop at the limit.
    query = f"""WITH RECURSIVE walk(id) AS (
                    SELECT id FROM task WHERE id {among()}
                    UNION SELECT edge.{far} FROM walk JOIN edge ON edge.{near} = walk.id
                    WHERE edge.{far} IS NOT NULL AND {where} AND {visibility.edge_condition(scope)}
                ) SELECT id FROM walk LIMIT %s"""
    return [pk for (pk,) in select_at_once(1, query, many(pks), most)]


def descendants(pks: Collection[int], most: int = ALL, scope: Scope = None) -> set[int]:
    return set(walk(pks, "down", scope, most))


def all_descendants(pks: Collection[int]) -> set[int]:
    """`descendants`, for very many. A level at a time, the index is read in order, which is three times as quick."""
    found, level = set(pks), set(pks)
    for _ in range(_LEVELS):
        [below] = select_columns(1, f"SELECT task_id FROM edge WHERE target_id {among()}", many(sorted(level)))
        if not (level := set(below) - found):
            return found
        found |= level
    return found | descendants(level)


def leads_far(pk: int, scope: Scope, most: int) -> bool:
    """Whether its descendants have more than `most` edges. It stops counting there."""
    if len(region := walk([pk], "down", scope, most + 2)[1:]) > most:
        return True
    query = f"SELECT 1 FROM edge WHERE task_id {among()} AND {visibility.edge_condition(scope)} LIMIT 1 OFFSET %s"
    return bool(select(query, many(region), most))


def edges_below(dependents: Collection[int], scope: Scope = None) -> dict[int, list[Edge]]:
    """The resolved edges of these tasks, by target."""
    query = f"""SELECT {", ".join(EDGE_COLUMNS)} FROM edge
                WHERE task_id {among()} AND target_id != task_id AND {visibility.edge_condition(scope)}
                ORDER BY task_id"""
    *plain, declared, quoted, shared = select_columns(len(EDGE_COLUMNS), query, many(dependents))
    below: dict[int, list[Edge]] = {}
    for edge in map(Edge, *plain, _artifacts(declared), _artifacts(quoted), map(bool, shared)):
        if (edges := below.get(edge.target)) is None:
            below[edge.target] = [edge]
        else:
            edges.append(edges.pop().merged(edge) if edges[-1].task == edge.task else edge)
    return below


def _artifacts(texts: Iterable[str | None]) -> list[Mapping[str, int]]:
    return [msgspec.json.decode(text) if text else _NOTHING for text in texts]


def read_edge(row: Row) -> Edge:
    """From the values of `EDGE_COLUMNS`."""
    task, target, referenced_at, delegated_at, resumed_at, declared, quoted, shared = row
    declared, quoted = _artifacts((declared, quoted))
    return Edge(task, target, referenced_at, delegated_at, resumed_at, declared, quoted, bool(shared))


def nodes(pks: Collection[int]) -> dict[int, Node]:
    return nodes_and_which(pks)[0]


def nodes_and_which(pks: Collection[int], *conditions: str) -> tuple[dict[int, Node], list[set[int]]]:
    """Also those of the tasks for which each SQL condition on `task` holds."""
    query = f"""SELECT {"".join(f"{condition}, " for condition in conditions)} task.id, agent.name || ' ' || a2a_id,
                    state, ended_at, requested_at, reach_at, context_id, agent.automatic_references
                FROM task JOIN tasks_agent agent ON agent.id = task.agent_id WHERE task.id {among()}"""
    columns = select_columns(len(conditions) + 8, query, many(pks))
    found, *fields = columns[len(conditions) :]
    which = [set(compress(found, holds)) for holds in columns[: len(conditions)]]
    return dict(zip(found, map(Node, *fields), strict=True)), which


def folded(pks: Collection[int]) -> dict[int, Task]:
    decode_task = task_reader()
    query = f"""SELECT id, folded, quiet_since IS NOT NULL AND EXISTS (
                    SELECT 1 FROM failed_check WHERE task_id = task.id AND name = 'task_stalled')
                FROM task WHERE id {among()}"""
    found = {}
    for pk, blob, stalled in select(query, many(pks)):
        task = found[pk] = decode_task(pk, blob)
        task.stalled = bool(stalled)
    return found

"""The lineage graph, as the rules want it."""

from collections.abc import Collection, Mapping

import msgspec

from tasks.db.sql import Row, among, many, select
from tasks.eventlog.folding import task_decoder
from tasks.queries import visibility
from tasks.rules.access import Scope
from tasks.rules.lineage import Edge, Node
from tasks.rules.task import Task

EDGE_COLUMNS = ("task_id", "target_id", "referenced_at", "delegated_at", "resumed_at", "declared", "quoted", "shared")
_NOTHING: Mapping[str, int] = {}


def descendants(pks: Collection[int], most: int = 2**62, scope: Scope = None) -> set[int]:
    """These tasks and those that rest on them, nearest first. Ids alone: depths or paths would multiply on diamonds."""
    query = f"""WITH RECURSIVE below(id) AS (
                    SELECT id FROM task WHERE id {among()}
                    UNION SELECT edge.task_id FROM edge JOIN below ON edge.target_id = below.id
                    WHERE {visibility.edge_condition(scope)}
                ) SELECT id FROM below LIMIT %s"""
    return {pk for (pk,) in select(query, many(pks), most)}


def edges_below(dependents: Collection[int], scope: Scope = None) -> dict[int, list[Edge]]:
    """The resolved edges of these tasks, by target."""
    query = f"""SELECT {", ".join(EDGE_COLUMNS)} FROM edge
                WHERE task_id {among()} AND target_id != task_id AND {visibility.edge_condition(scope)}
                ORDER BY task_id"""
    below: dict[int, list[Edge]] = {}
    for edge in map(read_edge, select(query, many(dependents))):
        if (edges := below.get(edge.target)) is None:
            below[edge.target] = [edge]
        else:
            edges.append(edges.pop().merged(edge) if edges[-1].task == edge.task else edge)
    return below


def read_edge(row: Row) -> Edge:
    """From the values of `EDGE_COLUMNS`."""
    task, target, referenced_at, delegated_at, resumed_at, declared, quoted, shared = row
    declared = msgspec.json.decode(declared) if declared else _NOTHING
    quoted = msgspec.json.decode(quoted) if quoted else _NOTHING
    return Edge(task, target, referenced_at, delegated_at, resumed_at, declared, quoted, bool(shared))


def nodes(pks: Collection[int]) -> dict[int, Node]:
    query = f"""SELECT task.id, agent.name || ' ' || a2a_id, state, ended_at, requested_at, reach_at, context_id,
                    agent.automatic_references
                FROM task JOIN tasks_agent agent ON agent.id = task.agent_id WHERE task.id {among()}"""
    return {row[0]: Node(*row[1:]) for row in select(query, many(pks))}


def folded(pks: Collection[int]) -> dict[int, Task]:
    decode_task = task_decoder()
    return {pk: decode_task(blob) for pk, blob in select(f"SELECT id, folded FROM task WHERE id {among()}", many(pks))}

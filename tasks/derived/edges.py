"""Keeps each edge pointing at the task that its id means."""

from collections import defaultdict
from collections.abc import Collection

from django.db import transaction

from tasks.db.sql import Columns, among, in_turn, many, select_at_once
from tasks.eventlog import changes
from tasks.models.derived import EdgeRow
from tasks.rules.lineage import resolve
from tasks.rules.names import Names

_TARGETS = Columns(EdgeRow, "id named_agent target_id")


def update(changed: Collection[int], names: Names, queued: Collection[int] = ()) -> set[int]:
    """Resolve these tasks' edges, and those that name their ids. Returns the tasks whose edges moved.

    Their warnings are queued, but for those that are `queued` already.
    """
    # Not a join: while its statistics say that the tables are empty, PostgreSQL would nest a whole scan of each.
    own_agent = "SELECT name FROM tasks_agent WHERE id = (SELECT agent_id FROM task WHERE id = edge.task_id)"
    columns = f"edge.id, edge.task_id, edge.named_agent, edge.named_id, edge.target_id, ({own_agent})"
    edges = select_at_once(
        6,
        f"""SELECT {columns} FROM edge WHERE edge.task_id {among()}
            UNION SELECT {columns} FROM task JOIN edge ON edge.named_id = task.a2a_id
            WHERE task.id {among()} AND (edge.target_id IS NULL OR edge.target_id != task.id)""",
        *[many(changed)] * 2,
    )
    if not edges:
        return set()
    candidates: dict[str, dict[str, int]] = defaultdict(dict)
    query = f"""SELECT a2a_id, agent.name, task.id FROM task JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE a2a_id {among()}"""
    for task_id, agent, pk in select_at_once(3, query, many({edge[3] for edge in edges})):
        candidates[task_id][agent] = pk
    moves, moved = [], set()
    for edge_pk, task, named_agent, named_id, target, own_agent in edges:
        agent = named_agent and names.current(named_agent)
        if (meant := resolve(own_agent, agent, candidates[named_id])) != target or agent != named_agent:
            moves.append((edge_pk, agent, meant))
            moved.add(task)
            if target is not None:  # As a delegate, it may now count for another cancel.
                moved.add(target)
    if moves:
        with in_turn(), transaction.atomic():
            _TARGETS.update(sorted(moves))
            changes.mark(moved.difference(queued))  # In case this process dies before it has derived them.
    return moved

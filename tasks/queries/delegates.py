"""The tasks that work for others, at any depth, and what they have spent since a given moment."""

from collections import defaultdict, deque
from collections.abc import Collection
from typing import NamedTuple

from tasks.db.sql import among, many, select
from tasks.models.derived import ChargeRow
from tasks.queries import graph
from tasks.queries.detail import window_ledgers
from tasks.queries.tasks import Ref
from tasks.queries.visibility import can_see
from tasks.rules.access import Scope
from tasks.rules.task import Task
from tasks.rules.units import Time


class Delegates(NamedTuple):
    depths: dict[int, int]  # of those that the reader may see, nearest first
    running: list[int]  # those of them that have not ended
    hidden: int  # outside the reader's scope
    hidden_running: int
    unknown: list[Ref]  # named in a delegation, and never heard of

    @property
    def total(self) -> int:
        return len(self.depths) + self.hidden + len(self.unknown)


class Spent(NamedTuple):
    together: Task  # as if they were one task whose window opened then, and never closed
    silent: int  # those that never reported any spend


def has_any(task: Task) -> bool:
    return any(link.delegated_at is not None for link in task.links.values())


def of(pks: Collection[int], scope: Scope) -> Delegates:
    """The walk goes on through delegates that have ended, since theirs may not have."""
    tree = graph.walk(pks, "up", where="edge.delegated_at IS NOT NULL")
    query = f"""
        SELECT edge.task_id, target_id, COALESCE(agent.name, named_agent), named_id, task.ended_at IS NULL FROM edge
        LEFT JOIN task ON task.id = edge.target_id LEFT JOIN tasks_agent agent ON agent.id = task.agent_id
        WHERE edge.task_id {among()} AND delegated_at IS NOT NULL ORDER BY edge.task_id, number"""
    edges = defaultdict(list)
    for owner, *edge in select(query, many(tree)):
        edges[owner].append(edge)

    depths, running, hidden = {}, [], []
    unknown: dict[tuple[str | None, str], Ref] = {}
    seen, waiting = set(pks), deque((pk, 0, True) for pk in pks)
    while waiting:
        owner, depth, owner_visible = waiting.popleft()
        for pk, agent, task_id, not_ended in edges.get(owner, ()):
            visible = can_see(scope, agent)
            if pk is None:
                ref = Ref(None, agent, task_id) if visible and owner_visible else Ref(None, None, None, hidden=True)
                unknown.setdefault((agent, task_id), ref)
            elif pk not in seen:
                seen.add(pk)
                waiting.append((pk, depth + 1, visible))
                if not visible:
                    hidden.append(not_ended)
                    continue
                depths[pk] = depth + 1
                if not_ended:
                    running.append(pk)
    return Delegates(depths, running, len(hidden), sum(hidden), list(unknown.values()))


def spent_since(pks: Collection[int], start: Time) -> Spent:
    """A charge that spans the moment is uncertain, as on a task's own window."""
    ledgers, tokens = window_ledgers(ChargeRow.objects.filter(task__among=pks), start, None)
    query = f"""SELECT COUNT(*) FROM task WHERE id {among()}
                AND NOT EXISTS (SELECT 1 FROM charge WHERE task_id = task.id)
                AND NOT EXISTS (SELECT 1 FROM task_spend WHERE task_id = task.id)"""
    [(silent,)] = select(query, many(pks))
    return Spent(Task("", "", requested_at=start, ledgers=ledgers, unpriced=tokens), silent)

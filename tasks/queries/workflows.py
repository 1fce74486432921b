"""Workflows, by their first task. Membership is derived, so wait for it; spend and state are read from the tasks."""

from collections import defaultdict
from collections.abc import Collection

from tasks.db.sql import among, many, select, select_at_once
from tasks.models.log import TaskRow
from tasks.models.workflows import MemberRow
from tasks.queries import graph
from tasks.queries.visibility import can_see, visible_to
from tasks.rules.access import Scope
from tasks.rules.workflows import Member, Total

_SLICE = 2_000  # tasks in memory at once


def roots_of(pks: Collection[int]) -> dict[int, list[int]]:
    """The first task of each workflow that a task is in, whoever may see it. A task that is alone is its own."""
    found = defaultdict(list)
    query = f"SELECT task_id, root_id FROM workflow_member WHERE task_id {among()} ORDER BY root_id"
    for task, root in select_at_once(2, query, many(pks)):
        found[task].append(root)
    return {pk: found.get(pk, [pk]) for pk in pks}


def members(root: int, scope: Scope) -> list[Member]:
    """Those that the reader may see, nearest first. In place of a hidden parent stands the nearest visible one."""
    rows = MemberRow.objects.filter(root=root).order_by("depth", "task_id")
    found = [*map(Member._make, rows.values_list("task_id", "root_id", "parent_id", "depth"))]
    found = found or [Member(root, root, None, 0)]
    if scope is None:
        return found
    visible = set(
        visible_to(scope, TaskRow.objects).filter(pk__among=[m.task for m in found]).values_list("pk", flat=True)
    )
    stands_for: dict[int | None, int | None] = {None: None}
    for member in found:
        stands_for[member.task] = member.task if member.task in visible else stands_for[member.parent]
    return [member._replace(parent=stands_for[member.parent]) for member in found if member.task in visible]


def totals(roots: Collection[int], scope: Scope) -> dict[int, Total]:
    """Each root is the first task of its workflow. Any other task is totalled alone."""
    found = {root: Total() for root in roots}
    within = defaultdict(set, {root: {root} for root in roots})
    for task, root in select(f"SELECT task_id, root_id FROM workflow_member WHERE root_id {among()}", many(roots)):
        within[task].add(root)
    pks, delegating = list(within), []
    for start in range(0, len(pks), _SLICE):
        for pk, task in graph.folded(pks[start : start + _SLICE]).items():
            visible = can_see(scope, task.agent)
            if visible and task.links:
                delegating.append(pk)
            for root in within[pk]:
                if visible:
                    found[root].add(task)
                else:
                    found[root].hidden += 1
    if delegating:
        query = f"""SELECT task_id, named_agent, named_id FROM edge
                    WHERE task_id {among()} AND delegated_at IS NOT NULL AND COALESCE(target_id, 0) = 0"""
        for root, *_ in {(root, *name) for pk, *name in select(query, many(delegating)) for root in within[pk]}:
            found[root].unknown += 1
    return found

"""Keeps the members of each workflow. A task's places depend only on what is above it, so a delegation that comes
or goes moves only the tasks below it."""

from collections import defaultdict
from collections.abc import Collection

from django.db import transaction

from tasks.db import hints
from tasks.db.sql import Columns, among, in_turn, many, select, select_at_once
from tasks.models.workflows import DelegationRow, MemberRow
from tasks.rules.workflows import Member, place

_DELEGATIONS = Columns(DelegationRow, "parent_id task_id")
_MEMBERS = Columns(MemberRow, "task_id root_id parent_id depth")
_MEMBER_KEYS = Columns(MemberRow, "task_id root_id")
_RESOLVED = "SELECT task_id, target_id FROM edge WHERE delegated_at IS NOT NULL AND target_id != task_id"


def update(changed: Collection[int]) -> set[int]:
    """After these tasks' edges have been resolved. Returns the tasks that joined, left or moved in a workflow."""
    wanted = set(select_at_once(2, f"{_RESOLVED} AND task_id {among()}", many(changed)))
    stored = set(_delegations("parent_id", changed))
    if wanted == stored:
        return set()
    with in_turn(), transaction.atomic():
        _DELEGATIONS.delete(list(stored - wanted))
        return _enter(wanted - stored, stored - wanted)


def recount() -> None:
    """Trusts nothing that is stored. Derivation must be paused."""
    with transaction.atomic():
        DelegationRow.objects.all().delete()
        MemberRow.objects.all().delete()
        _enter(set(select(_RESOLVED)), set())


def _enter(added: set[tuple[int, int]], removed: set[tuple[int, int]]) -> set[int]:
    _DELEGATIONS.insert(sorted(added))
    below = _with_delegates({task for _, task in added | removed})
    delegates = defaultdict(list)
    for parent, task in _delegations("task_id", below):
        delegates[parent].append(task)
    above = _members(delegates.keys() - below)
    below |= delegates.keys() - {member.task for member in above}  # They have delegated for the first time.
    below |= _left_alone({parent for parent, _ in removed})
    query = f"SELECT id FROM task WHERE id {among()} ORDER BY started_at, a2a_id, id"
    old, new = _members(below), set(place([pk for (pk,) in select_at_once(1, query, many(below))], delegates, above))
    _MEMBER_KEYS.delete([(member.task, member.root) for member in old - new])
    _MEMBERS.insert(sorted(new - old))
    hints.announce({pk for member in old ^ new for pk in (member.task, member.root)})
    return {member.task for member in old ^ new}


def _delegations(column: str, pks: Collection[int]) -> list[tuple[int, int]]:
    return select_at_once(2, f"SELECT parent_id, task_id FROM delegation WHERE {column} {among()}", many(pks))


def _with_delegates(pks: Collection[int]) -> set[int]:
    query = f"""WITH RECURSIVE walk(id) AS (
                    SELECT id FROM task WHERE id {among()}
                    UNION SELECT task_id FROM walk JOIN delegation ON parent_id = walk.id
                ) SELECT id FROM walk"""
    return {pk for (pk,) in select_at_once(1, query, many(pks))}


def _left_alone(pks: Collection[int]) -> set[int]:
    query = f"""SELECT id FROM task WHERE id {among()}
                AND NOT EXISTS (SELECT 1 FROM delegation WHERE parent_id = task.id)
                AND NOT EXISTS (SELECT 1 FROM delegation WHERE task_id = task.id)"""
    return {pk for (pk,) in select(query, many(pks))} if pks else set()


def _members(pks: Collection[int]) -> set[Member]:
    query = f"SELECT {', '.join(_MEMBERS.names)} FROM workflow_member WHERE task_id {among()}"
    return set(map(Member._make, select_at_once(len(_MEMBERS.names), query, many(pks))))

"""What a cancel of some tasks would leave behind, for the person about to confirm it."""

from collections.abc import Collection

from tasks.models.effects import LedgerRow
from tasks.queries import graph
from tasks.rules import access


def effects_so_far(pks: Collection[int], most: int) -> tuple[int, list[LedgerRow]]:
    """How many were carried out, and the latest."""
    rows = LedgerRow.objects.filter(task__among=pks, role="effect")
    return rows.count(), list(rows.order_by("-at", "-pk")[:most])


def count_downstream(pks: Collection[int], scope: access.Scope) -> int:
    """The other tasks that lead back to any of these: the most that could be put at risk."""
    return len(graph.descendants(pks, scope=scope).difference(pks))

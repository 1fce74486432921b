"""The queue of tasks whose warnings and checks must be derived again."""

from collections.abc import Collection

import msgspec

from tasks.clock import now
from tasks.models.derived import Change
from tasks.store.base.sql import Columns

_CHANGES = Columns(Change, "tasks at")
_ROUND = 5_000  # tasks


def mark(pks: Collection[int]) -> None:
    listed = list(pks)
    starts = range(0, len(listed), _ROUND)
    _CHANGES.insert([(msgspec.json.encode(listed[start : start + _ROUND]).decode(), now()) for start in starts])


def oldest() -> tuple[list[int], set[int]]:
    """One round's worth of changes: their ids, and the tasks in them."""
    ids: list[int] = []
    pks: set[int] = set()
    for change_id, tasks in Change.objects.order_by("id").values_list("id", "tasks")[:200]:
        ids.append(change_id)
        pks.update(msgspec.json.decode(tasks))
        if len(pks) >= _ROUND:
            break
    return ids, pks

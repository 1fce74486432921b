"""The queue of tasks whose warnings and checks must be derived again."""

from collections.abc import Collection

import msgspec

from tasks.clock import now
from tasks.models.derived import Change
from tasks.store.base.sql import Columns

_CHANGES = Columns(Change, "tasks urgent at")
_ROUND = 5_000  # tasks
_CHANGES_A_ROUND = 200


def mark(pks: Collection[int], urgent: bool = True) -> None:
    listed = list(pks)
    starts = range(0, len(listed), _ROUND)
    _CHANGES.insert([(msgspec.json.encode(listed[start : start + _ROUND]).decode(), urgent, now()) for start in starts])


def oldest() -> tuple[list[int], set[int], bool]:
    """One round's worth of changes: their ids, the tasks in them, and whether more may be waiting."""
    ids: list[int] = []
    pks: set[int] = set()
    for change_id, tasks in Change.objects.order_by("id").values_list("id", "tasks")[:_CHANGES_A_ROUND]:
        ids.append(change_id)
        pks.update(msgspec.json.decode(tasks))
        if len(pks) >= _ROUND:
            break
    return ids, pks, len(pks) >= _ROUND or len(ids) == _CHANGES_A_ROUND

"""The queues of tasks whose warnings and checks must be derived again, and whose text must be compared again."""

from collections.abc import Collection

import msgspec
from django.db.models import Max

from tasks.clock import now
from tasks.db.sql import Columns
from tasks.models.derived import Change
from tasks.models.passages import IndexedText, TextChange, Work
from tasks.rules.units import SECOND, Time

_CHANGES = Columns(Change, "tasks urgent at")
_TEXT_CHANGES = Columns(TextChange, "work tasks at due")
_TASKS_PER_ROW, _TEXTS_PER_ROW = 5_000, 200
_SWEEP_AFTER = 60 * SECOND  # so that one sweep serves many erasures
_CHANGES_A_ROUND = 200


def mark(pks: Collection[int], urgent: bool = True) -> None:
    _CHANGES.insert([(some, urgent, now()) for some in _json_lists(pks, _TASKS_PER_ROW)])


def mark_text(pks: Collection[int], work: Work = Work.INDEX, at: Time | None = None, due: Time = 0) -> None:
    _TEXT_CHANGES.insert(
        [(work.value, some, now() if at is None else at, due) for some in _json_lists(pks, _TEXTS_PER_ROW)]
    )


def forget_text(pks: Collection[int]) -> None:
    """Removes tasks from the text index, and schedules the deletion of their fingerprints."""
    texts = IndexedText.objects.filter(task__among=pks)
    if pks and (last := texts.aggregate(last=Max("number"))["last"]):
        texts.delete()
        _TEXT_CHANGES.insert([(Work.SWEEP.value, f"[{last}]", now(), now() + _SWEEP_AFTER)])


def last_text_number() -> int:
    """Forgotten texts count until they are swept, or a new text would take over their fingerprints."""
    last = IndexedText.objects.aggregate(last=Max("number"))["last"] or 0
    unswept = TextChange.objects.filter(work=Work.SWEEP).values_list("tasks", flat=True)
    return max([last, *(number for listed in unswept for number in msgspec.json.decode(listed))])


def _json_lists(pks: Collection[int], size: int) -> list[str]:
    listed = sorted(pks)
    return [msgspec.json.encode(listed[start : start + size]).decode() for start in range(0, len(listed), size)]


def oldest() -> tuple[list[int], set[int], bool]:
    """The next changes to process: their ids, the tasks in them, and whether more may be waiting."""
    ids: list[int] = []
    pks: set[int] = set()
    for change_id, tasks in Change.objects.order_by("id").values_list("id", "tasks")[:_CHANGES_A_ROUND]:
        ids.append(change_id)
        pks.update(msgspec.json.decode(tasks))
        if len(pks) >= _TASKS_PER_ROW:
            break
    return ids, pks, len(pks) >= _TASKS_PER_ROW or len(ids) == _CHANGES_A_ROUND

"""The queues of tasks whose warnings and checks must be derived again, and whose text must be compared again."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from django.db.models import Max

from tasks.clock import now
from tasks.db.sql import Columns
from tasks.models.derived import Change
from tasks.models.passages import IndexedText, TextChange, Work
from tasks.rules.units import SECOND, Time

_CHANGES = Columns(Change, "tasks urgent warns at")
_TEXT_CHANGES = Columns(TextChange, "work tasks at due")
_TASKS_PER_ROW, _TEXTS_PER_ROW = 5_000, 200
_SWEEP_AFTER = 60 * SECOND  # so that one sweep serves many erasures
_CHANGES_A_ROUND = 200


class Round(NamedTuple):
    ids: list[int]  # of the changes
    tasks: set[int]
    warning: set[int]  # those of the tasks whose change can alter a warning
    full: bool  # more may be waiting


def mark(pks: Collection[int], urgent: bool = True, but_warnings: Collection[int] = ()) -> None:
    """`but_warnings` are further tasks, whose change cannot alter a warning."""
    kinds = ((True, pks), (False, but_warnings))
    _CHANGES.insert(
        [(some, urgent, warns, now()) for warns, each in kinds for some in _json_lists(each, _TASKS_PER_ROW)]
    )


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


def oldest() -> Round:
    """The next changes to process."""
    ids: list[int] = []
    pks, warning = set[int](), set[int]()
    for change_id, tasks, warns in Change.objects.order_by("id").values_list("id", "tasks", "warns")[:_CHANGES_A_ROUND]:
        ids.append(change_id)
        listed = msgspec.json.decode(tasks)
        pks.update(listed)
        warning.update(listed if warns else ())
        if len(pks) >= _TASKS_PER_ROW:
            break
    return Round(ids, pks, warning, len(pks) >= _TASKS_PER_ROW or len(ids) == _CHANGES_A_ROUND)

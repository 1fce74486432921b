"""What is done about a task whose stored state cannot be read, or whose events cannot be folded."""

from collections.abc import Callable, Collection

import msgspec
from django.db import transaction

from tasks.clock import now
from tasks.db.sql import among, execute, many
from tasks.eventlog import aside, rows, shelves
from tasks.eventlog.folding import UNFOLDED, LockedTask, lock, refold, save, task_decoder
from tasks.models.aside import Stage
from tasks.models.log import TaskRow
from tasks.rules.events import Decision
from tasks.rules.policy import ERASED
from tasks.rules.task import Decided, Task

_encode = msgspec.json.Encoder().encode


def task_reader() -> Callable[[int, bytes], Task]:
    """Like `task_decoder`, given the task's row id too. A damaged state is mended, so that it fails no reader."""
    decode = task_decoder()

    def read(pk: int, folded: bytes) -> Task:
        try:
            return decode(folded)
        except msgspec.DecodeError:
            return _recover(pk)

    return read


def _recover(pk: int) -> Task:
    """For a task whose stored state cannot be read. If its log cannot be either, nothing is known of it."""
    with transaction.atomic():
        failed = refold([pk])
        [locked] = lock([pk])
        if failed:
            save([locked])
    return locked.task


def leave_unfolded(locked: LockedTask, error: Exception) -> None:
    """After folding new events has failed and been rolled back. The task keeps its last state, if it had one."""
    row = TaskRow.objects.filter(pk=locked.pk)
    blank = _encode(locked.names.update(Task(locked.agent.name, locked.task.id)))
    row.filter(folded_until=None).update(folded=blank, state="unknown", started_at=now(), context_id=None)
    row.update(arrivals=_encode(locked.arrivals), folded_until=UNFOLDED)
    locked.until = UNFOLDED
    aside.put(locked.pk, Stage.FOLD, error)


def drop_content(pks: Collection[int]) -> None:
    """For erased tasks that could not be folded anew, whose old rows still hold the content."""
    for columns in rows.CONTENT:
        execute(f"DELETE FROM {columns.table} WHERE task_id {among()}", many(pks))
    for locked in lock(pks):
        locked.task.title = None
        if not locked.task.decided(ERASED):  # By this, later events are known to need emptying.
            locked.task.decisions.append(Decided(now(), Decision(ERASED, "", "erased")))
        for output in locked.task.artifacts.values():
            output.erased = True
        folded = shelves.store(locked.pk, locked.task, locked.shelved)
        TaskRow.objects.filter(pk=locked.pk).update(folded=folded, folded_until=UNFOLDED)

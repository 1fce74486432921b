"""Hashes large artifacts once they rest, so that lists need not read them."""

from collections.abc import Collection

from tasks.clock import now
from tasks.db.sql import Columns, in_turn
from tasks.eventlog.changes import mark_text
from tasks.eventlog.recovery import task_reader
from tasks.models.derived import DigestRow
from tasks.models.log import TaskRow
from tasks.models.passages import Work
from tasks.queries import content
from tasks.rules.content import LARGE
from tasks.rules.task import Output, Task
from tasks.rules.units import SECOND

_DIGESTS = Columns(DigestRow, "task_id artifact version sha256")
_BYTES_A_MICROSECOND = 10  # of rest, so that an artifact which still grows takes a small share of the time


def update(pks: Collection[int], patient: bool) -> None:
    """`patient` leaves those that may still grow for later."""
    read_task, known = task_reader(), content.stored_digests(pks)
    for pk in pks:
        for folded in TaskRow.objects.filter(pk=pk).values_list("folded", flat=True):
            task = read_task(pk, bytes(folded))
            large = [output for output in task.artifacts.values() if output.size > LARGE and not output.erased]
            new = [output for output in large if (pk, output.number, content.version(output)) not in known]
            ready = {output.number: output for output in new if not (patient and _may_grow(task, output))}
            found = content.hashed({pk: ready}, apart=[pk])
            with in_turn():
                rows = [(pk, n, content.version(ready[n]), digest) for (_, n), digest in found.items() if digest]
                _DIGESTS.upsert(rows, keys=2)
                if len(ready) < len(new):
                    mark_text([pk], Work.HASH, due=now() + SECOND)


def _may_grow(task: Task, output: Output) -> bool:
    closed = task.ended_at is not None or output.last_chunk_at is not None
    return not closed and 0 <= now() - output.changed_at < SECOND + output.size // _BYTES_A_MICROSECOND

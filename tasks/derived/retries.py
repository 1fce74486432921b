"""Tries again the tasks that were set aside. Each starts anew from its log, and the queues do the rest."""

import asyncio
from contextlib import suppress

from django.db import OperationalError

from tasks.db.threads import in_thread
from tasks.eventlog import aside, changes, record, turns
from tasks.models.aside import Stage
from tasks.models.passages import Work

_AT_ONCE = 50
_CHECK_SECONDS = 2


def retry_due() -> None:
    with suppress(OperationalError):  # A full disk can still be read.
        due = aside.take_due(_AT_ONCE)
        job = turns.Turns()
        for pk in {row.task_id for row in due}:
            with job.take():
                record.refold([pk])
        # Also for those that could not be folded, whose other troubles may be over.
        changes.mark([row.task_id for row in due if row.stage == Stage.DERIVE])
        changes.mark_text([row.task_id for row in due if row.stage == Stage.INDEX])
        changes.mark_text([row.task_id for row in due if row.stage == Stage.COMPARE], Work.COMPARE)


async def keep_up() -> None:
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        await in_thread(retry_due)

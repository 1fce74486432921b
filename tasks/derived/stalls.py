"""Finds the tasks that time alone has stalled. A check that fell due would have to be rewritten at every event."""

import asyncio
from contextlib import suppress

from django.db import OperationalError

from tasks.clock import now
from tasks.db.sql import among, many, select
from tasks.db.threads import in_thread
from tasks.eventlog import changes
from tasks.rules.events import NOT_ENDED
from tasks.rules.units import SECOND

# SQL on `task` and `agent`. Its parameter is the time.
STALLED = f"task.quiet_since + CAST(agent.stall_limit AS BIGINT) * {SECOND} <= %s"
_CHECK_SECONDS = 2


def mark_due() -> None:
    query = f"""SELECT task.id FROM task JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE state {among()} AND {STALLED} AND NOT EXISTS (
                    SELECT 1 FROM failed_check
                    WHERE task_id = task.id AND name = 'task_stalled' AND since = task.quiet_since)"""
    if due := [pk for (pk,) in select(query, many(NOT_ENDED), now())]:
        with suppress(OperationalError):  # A full disk can still be read.
            changes.mark((), but_warnings=due)


async def keep_up() -> None:
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        await in_thread(mark_due)

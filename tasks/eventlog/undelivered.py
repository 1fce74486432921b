"""Copies into the log which cancel requests never reached the agent, since a task's outcome depends on it.

A request that has not arrived may yet be sent, so nothing is noted before the task has ended.
"""

from collections.abc import Iterable

from tasks.db.sql import among, many, select
from tasks.eventlog.folding import LockedTask
from tasks.models.outbox import CANCEL, MAY_HAVE_ARRIVED
from tasks.rules.events import Decision
from tasks.rules.task import UNDELIVERED, Task


def unnoted(tasks: Iterable[LockedTask]) -> list[tuple[Task, Decision]]:
    ended = {t.pk: t.task for t in tasks if t.task.ended_at is not None and t.task.requested_at is not None}
    if not ended:
        return []
    query = f"""SELECT task_id, request_id, requested_at FROM outbox
                WHERE task_id {among()} AND purpose = %s AND NOT {MAY_HAVE_ARRIVED} ORDER BY id"""
    return [
        (ended[pk], Decision(UNDELIVERED, request_id, "undelivered", detail={"requestedAt": str(at)}))
        for pk, request_id, at in select(query, many(ended), CANCEL)
        if request_id not in ended[pk].decided(UNDELIVERED)
    ]


def blamed_wrongly() -> list[int]:
    """The tasks that count as not honored, though none of our requests can have reached their agent."""
    query = f"""SELECT task_id FROM outbox JOIN task ON task.id = task_id WHERE purpose = %s AND outcome = 'not_honored'
                GROUP BY task_id HAVING SUM(CASE WHEN {MAY_HAVE_ARRIVED} THEN 1 ELSE 0 END) = 0"""
    return [pk for (pk,) in select(query, CANCEL)]

"""Dropping content: one task's on request, or that of all old and settled tasks."""

import asyncio
import logging
from collections.abc import Collection, Iterator
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from tasks.clock import now
from tasks.db import search_index
from tasks.db.sql import Columns, execute, postgres, select
from tasks.db.threads import in_thread
from tasks.derived import freshness
from tasks.derived.passages import matching
from tasks.eventlog import changes, folding, log, recovery, turns
from tasks.eventlog.record import Batch, decision_event, record
from tasks.models.derived import CheckRow, DigestRow, WarningRow
from tasks.models.log import EventRow, TaskRow
from tasks.models.outbox import Attempt
from tasks.models.snapshots import SnapshotRow
from tasks.queries import content
from tasks.queries.tasks import TaskView, task_named
from tasks.rules.access import Principal
from tasks.rules.events import Decision
from tasks.rules.follow_ups import REDO, RESUME
from tasks.rules.passages import KEPT_QUOTE
from tasks.rules.periods import DAY
from tasks.rules.policy import ERASED, content_mark
from tasks.rules.prices import CORRECTION
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import Time
from tasks.services import audit
from tasks.services.validation import checked_reason

logger = logging.getLogger(__name__)

_RAW = Columns(EventRow, "id raw")
MOST_DAYS = 36_500
_SLICE = 50  # tasks or events to a read
_PAUSE_SECONDS = 3600
_READERS_WAIT = 5_000  # milliseconds


STILL_IN_FILES = (
    "The content is erased, but a long read of the database, such as a backup, has kept its bytes in the "
    "files. Erase it again afterwards to overwrite them."
)


class Erased(NamedTuple):
    repeat: bool  # there was nothing left to erase
    still_in_files: bool


def erase(principal: Principal, agent: str, task_id: str, reason: str) -> Erased:
    """Erase one task's content, whatever its age or state, and overwrite it in SQLite's files, on a repeat too."""
    principal.require("admin")
    pk, reason = task_named(principal.agents, agent, task_id).pk, checked_reason(reason)
    with matching.erasing([pk]), transaction.atomic():
        [opened] = folding.lock([pk])
        if not (repeat := _is_erased(pk)):
            _erase([opened], principal.name, reason)
            audit.log(principal, "task.erase", f"{opened.task.agent}/{opened.task.id}", reason)
    search_index.purge()
    freshness.for_command()
    return Erased(repeat, not postgres() and not connection.in_atomic_block and not _empty_the_log())


def _is_erased(pk: int) -> bool:
    return (
        TaskRow.objects.filter(pk=pk, erased_at__isnull=False).exists()
        and not content.is_held(pk)
        and not _sent_content([pk]).exclude(message="").exists()
    )


def _empty_the_log() -> bool:
    """SQLite's write-ahead log. It waits only briefly for readers, since it holds up every writer meanwhile."""
    [(usual,)] = select("PRAGMA busy_timeout")
    execute(f"PRAGMA busy_timeout = {_READERS_WAIT}")
    try:
        [(busy, *_)] = select("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        execute(f"PRAGMA busy_timeout = {usual}")
    return not busy


def expire(days: int) -> Iterator[int]:
    """Erase what is settled and has been quiet for that long. Yields the number of tasks of each step."""
    cutoff, last, job = now() - min(days, MOST_DAYS) * DAY, 0, turns.Turns()
    freshness.for_command()
    while pks := list(_expired(cutoff).filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:_SLICE]):
        for group in turns.groups(pks):
            with matching.erasing(group), job.take():
                locked = folding.lock(group)
                still = set(_expired(cutoff).filter(pk__among=group).values_list("pk", flat=True))
                _erase([opened for opened in locked if opened.pk in still], "retention", f"Older than {days} days")
            yield len(still)
        last = pks[-1]
    _erase_events(EventRow.objects.filter(task=None, received_at__lt=cutoff))
    matching.catch_up()


def retain(principal: Principal, days: int, dry_run: bool = False) -> int:
    """Run retention once. Returns the number of tasks, which a dry run only counts."""
    principal.require("admin", every_agent=True)
    if not 0 <= days <= MOST_DAYS:
        raise Refused(f"--days must be from 0 to {MOST_DAYS:,}.", INVALID)
    if dry_run:
        freshness.for_command()
        return _expired(now() - days * DAY).count()
    count = 0
    try:
        for erased_now in expire(days):
            count += erased_now
    finally:  # What was erased before an interruption stays erased, so it is logged too.
        audit.log(principal, "retention", "", f"{count} tasks older than {days} days")
    return count


def _expired(cutoff: Time) -> QuerySet[TaskRow]:
    task = OuterRef("pk")
    unsettled = Q(open=True) | Q(level="at_risk")
    # Decisions are activity too, but for those that the erasure of another task or the correction of a price left.
    incidental = Q(key__startswith="i" + KEPT_QUOTE) | Q(kind="Decision", key__startswith=f"i{CORRECTION}:")
    return TaskRow.objects.filter(
        # Earlier releases kept what arrived after an erasure.
        Q(erased_at=None) | Exists(content.with_content(EventRow.objects.filter(task=task))),
        ~Exists(CheckRow.objects.filter(task=task, open=True)),
        ~Exists(WarningRow.objects.filter(unsettled, task=task)),
        ~Exists(WarningRow.objects.filter(source=task, open=True)),
        ~Exists(Attempt.objects.filter(task=task, open=True)),
        ~Exists(EventRow.objects.filter(task=task, received_at__gte=cutoff).exclude(incidental)),
        ended_at__isnull=False,
        last_at__lt=cutoff,
    )


async def keep_retention() -> None:
    """Any number of processes may run this: each task is looked at again under its lock."""
    while settings.RETENTION_DAYS:
        steps, total = expire(settings.RETENTION_DAYS), 0
        while (count := await in_thread(next, steps, None)) is not None:
            total += count
        if total:
            logger.info("Retention dropped the content of old tasks", extra={"tasks": total})
        await asyncio.sleep(_PAUSE_SECONDS)


def _erase(tasks: Collection[folding.LockedTask], by: str, reason: str) -> None:
    digests, pks = content.digests([TaskView(t.pk, t.task) for t in tasks]), [t.pk for t in tasks]
    _erase_events(EventRow.objects.filter(task__among=pks))
    records = []
    for opened in tasks:
        task = opened.task
        kept = {id: f"{content_mark(output)} {digests[opened.pk, id] or ''}" for id, output in task.artifacts.items()}
        records.append(decision_event(task.agent, task.id, Decision(ERASED, "", "erased", by, reason, kept)))
    record(Batch(records))
    recovery.drop_content(folding.refold(pks))
    changes.forget_text(pks)
    SnapshotRow.objects.filter(task__among=pks).delete()  # Only now that no event is a stub.
    DigestRow.objects.filter(task__among=pks).delete()
    TaskRow.objects.filter(pk__among=pks).update(erased_at=now())
    _sent_content(pks).update(message="")


def _sent_content(pks: Collection[int]) -> QuerySet[Attempt]:
    """Messages that carried a task's content. A compensation carries none, and needs its message for a retry."""
    return Attempt.objects.filter(task__among=pks, open=False, purpose__in=(RESUME, REDO))


def _erase_events(events: QuerySet[EventRow]) -> None:
    pks = list(content.with_content(events).values_list("pk", flat=True))
    for start in range(0, len(pks), _SLICE):
        rows = EventRow.objects.filter(pk__among=pks[start : start + _SLICE])
        stored = rows.values_list("pk", "agent__name", "at", "source", "raw", "terms")
        _RAW.update([(row[0], log.without_content(*row[1:])) for row in stored])

"""Text is compared after the commit, by one thread of one process at a time, so that no sender waits for it."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec
from django.db.models import QuerySet

from tasks.clock import now
from tasks.db import locks
from tasks.db.sql import in_turn
from tasks.derived import digests, upkeep
from tasks.eventlog import folding, turns
from tasks.eventlog.aside import Attempt
from tasks.eventlog.changes import mark_text
from tasks.eventlog.record import Batch, record
from tasks.models.agents import Agent
from tasks.models.aside import Stage
from tasks.models.log import TaskRow
from tasks.models.passages import IndexedText, TextChange, Work
from tasks.rules.units import SECOND, Time

LOCK = "passages"
_ROUND, _BRIEF_ROUND = 4_000, 200  # tasks; the brief one is for a caller that cannot wait long
_CHANGES_A_ROUND = 1_000
_CHORES = (Work.SWEEP, Work.HASH)  # No answer depends on them.


def mark(pks: Collection[int]) -> None:
    """After a decision about their quotes."""
    mark_text(pks, Work.COMPARE)


def mark_agent(agent: Agent) -> None:
    """After matching was turned on or off for it."""
    mark_text(list(TaskRow.objects.filter(agent=agent).values_list("pk", flat=True)))


def fold_again(agent: Agent) -> None:
    """After a change to a setting that folding reads."""
    mark_text(list(TaskRow.objects.filter(agent=agent).values_list("pk", flat=True)), Work.REFOLD)


def distrust() -> None:
    """Have each task's input indexed again when it is next read, even if it has not changed."""
    IndexedText.objects.update(digest=None)


def behind() -> bool:
    """Whether text has been waiting for over a second."""
    return TextChange.objects.filter(at__lt=now() - SECOND, due__lte=now()).exclude(work__in=_CHORES).exists()


def owes(until: Time) -> bool:
    """Whether any text that had arrived by then is yet to be compared."""
    return TextChange.objects.filter(at__lte=until).exclude(work__in=_CHORES).exists()


def catch_up(timeout: float | None = None, sweep: bool = True) -> bool:
    """Compare all text that was committed before the call. False if the time ran out."""
    began, deadline = now(), None if timeout is None else time.monotonic() + timeout
    waiting = TextChange.objects.filter(at__lte=began)
    if not sweep:
        waiting = waiting.exclude(work__in=_CHORES)
    while waiting.exists():
        if deadline is not None and time.monotonic() > deadline:
            return False
        with locks.try_lock(LOCK) as mine:
            if mine:
                _round(waiting, _ROUND if timeout is None else _BRIEF_ROUND, patient=False)
        if not mine:
            time.sleep(locks.RETRY)
    return True


@contextmanager
def erasing(pks: Collection[int]) -> Iterator[None]:
    """Puts these tasks' quotes into the log, and holds matching still, so that it indexes no text that is erased."""
    from tasks.derived.passages import quoting  # NumPy is loaded only when needed.

    catch_up(sweep=False)
    with locks.lock(LOCK):
        if events := [event for found in Attempt(Stage.COMPARE).run(quoting.records, pks) for event in found]:
            record(Batch(events))
        yield


async def keep_up() -> None:
    await upkeep.work_through(_take_a_round, pause=0.1, longest_pause=0.7)


def _take_a_round() -> bool:
    """Whether there is more to do at once."""
    began = now()
    due = TextChange.objects.filter(at__lte=began, due__lte=began)
    if not due.exists():
        return False
    with locks.try_lock(LOCK) as mine:
        if not mine:
            return False
        if _round(due, _ROUND, patient=True):
            return True
        return due.exists() and _round(due, _ROUND, patient=True)  # The comparisons that the first round queued.


@upkeep.by_index()
def _round(changes: QuerySet[TextChange], most: int, patient: bool) -> bool:
    """Whether the round was a full one."""
    from tasks.derived.passages import indexing, quoting  # NumPy is loaded only when needed.

    ids, oldest = [], now()
    work: dict[str, set[int]] = defaultdict(set)
    for id, kind, tasks, at in changes.order_by("id").values_list("id", "work", "tasks", "at")[:_CHANGES_A_ROUND]:
        ids.append(id)
        oldest = min(oldest, at)
        work[kind].update(msgspec.json.decode(tasks))
        if full := sum(map(len, work.values())) >= most:
            break
    if Work.SWEEP in work:
        indexing.drop_forgotten()
    _refold(sorted(work[Work.REFOLD]), oldest)
    for stage, step, pks in (
        (Stage.INDEX, lambda pks: indexing.update(pks, oldest, patient), work[Work.INDEX]),
        (Stage.COMPARE, quoting.update, work[Work.COMPARE]),
    ):
        attempt = Attempt(stage)
        attempt.run(step, pks)
        attempt.finish(pks)
    if work[Work.HASH]:
        digests.update(work[Work.HASH], patient)
    with in_turn():
        TextChange.objects.filter(id__among=ids).delete()
    return bool(ids) and (full or len(ids) == _CHANGES_A_ROUND)


def _refold(pks: list[int], at: Time) -> None:
    job = turns.Turns()
    for group in turns.groups(pks):
        with job.take():
            folding.refold(group)
    mark_text(pks, Work.INDEX, at)  # Under the old time, so that whoever waits for it waits for this too.

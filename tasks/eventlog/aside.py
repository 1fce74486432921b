"""Sets aside a task on which some work fails, so that the work goes on for all others.

Such a task fails the check `set_aside`, which is written here: deriving checks may be the very work that failed.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from django.db import connection, transaction

from tasks.clock import now
from tasks.db import hints
from tasks.db.faults import is_outage
from tasks.db.sql import Columns, among, many, select
from tasks.models.aside import AsideRow, Stage
from tasks.models.derived import CheckRow
from tasks.rules.checks import SET_ASIDE
from tasks.rules.refusals import Refused
from tasks.rules.units import SECOND

logger = logging.getLogger(__name__)

T = TypeVar("T")

_CHECKS = Columns(CheckRow, "task_id name since due evidence weight open")
_FIRST_WAIT, _LONGEST_WAIT = 5 * SECOND, 3600 * SECOND
_SHOW_WAIT = 300 * SECOND  # Only the next reader can tell whether that try has helped.


class Postponed(Exception):
    """Work that is left for later, through no fault of a task."""


def is_fault(error: Exception) -> bool:
    """Whether the task that was being worked on may be to blame."""
    return not isinstance(error, Postponed | Refused) and not is_outage(error)


def put(pk: int, stage: Stage, error: Exception) -> None:
    if AsideRow.objects.filter(task=pk, stage=stage).exists():
        return
    logger.error("A task was set aside", exc_info=error, extra={"task": pk, "stage": stage.value})
    due = now() + (_SHOW_WAIT if stage == Stage.SHOW else _FIRST_WAIT)
    row = AsideRow(task_id=pk, stage=stage, error=type(error).__name__, since=now(), due=due)
    with transaction.atomic():
        AsideRow.objects.bulk_create([row], ignore_conflicts=True)
        _flag([pk])


def clear(pks: Collection[int], *stages: Stage) -> None:
    rows = AsideRow.objects.filter(task__among=pks, stage__in=stages)
    if pks and (mended := set(rows.values_list("task_id", flat=True))):
        with transaction.atomic():
            rows.delete()
            _flag(mended)


def take_due(most: int) -> list[AsideRow]:
    """Those to try again now. The wait doubles with each try."""
    rows = list(AsideRow.objects.filter(due__lte=now()).order_by("due")[:most])
    for row in rows:
        wait = min(_FIRST_WAIT << min(row.tries + 1, 20), _LONGEST_WAIT)
        AsideRow.objects.filter(pk=row.pk).update(tries=row.tries + 1, due=now() + wait)
    return rows


def _flag(pks: Collection[int]) -> None:
    found = defaultdict(list)
    for row in AsideRow.objects.filter(task__among=pks).order_by("since", "pk"):
        found[row.task_id].append(row)
    CheckRow.objects.filter(task__among=set(pks) - found.keys(), name=SET_ASIDE).delete()
    checks = [
        (pk, SET_ASIDE, rows[0].since, 0, " ".join(evidence(Stage(r.stage), r.error) for r in rows), 1, True)
        for pk, rows in found.items()
    ]
    _CHECKS.upsert(checks, keys=2)
    hints.announce(pks)


def evidence(stage: Stage, error: str) -> str:
    return f"{stage.label} ({error})."


@contextmanager
def savepoint() -> Iterator[None]:
    """Lets a transaction, if one is open, go on after a failure."""
    with transaction.atomic() if connection.in_atomic_block else nullcontext():
        yield


class Attempt:
    """One stage's work on some tasks, in any number of steps. A step must be safe to repeat."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.failed: set[int] = set()

    def run(self, step: Callable[[set[int]], T], pks: Collection[int]) -> list[T]:
        """The step's results, for all but the tasks that it fails on. Those are found by halving."""
        if not pks:
            return []
        suspects = self.suspects(pks)
        groups = [*({pk} for pk in suspects), set(pks) - suspects]  # Alone, so that they need not be found again.
        results = []
        while groups:
            if not (group := groups.pop()):
                continue
            try:
                with savepoint():
                    results.append(step(group))
            except Exception as error:
                if not is_fault(error):
                    raise
                listed = sorted(group)
                if len(listed) == 1:
                    self.failed |= group
                    put(listed[0], self.stage, error)
                else:
                    groups += [set(listed[len(listed) // 2 :]), set(listed[: len(listed) // 2])]
        return results

    def suspects(self, pks: Collection[int]) -> set[int]:
        """Those that are set aside in this stage."""
        query = f"SELECT task_id FROM set_aside WHERE stage = %s AND task_id {among()}"
        return {pk for (pk,) in select(query, self.stage.value, many(pks))} if pks else set()

    def finish(self, pks: Collection[int]) -> None:
        """These have been through every step, so those that failed none are no longer set aside."""
        clear(set(pks) - self.failed, self.stage)

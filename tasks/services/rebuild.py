"""Derives everything again from the log. Nothing here can reach an agent."""

from collections.abc import Callable, Collection

from django.db import transaction

from tasks.derived import cancels, derive, freshness, spend, workflows
from tasks.derived.passages import matching
from tasks.eventlog import record
from tasks.models.log import TaskRow

_SLICE = 200  # tasks to a transaction, so that a running server gets its turn


def refold(pks: Collection[int]) -> None:
    listed = sorted(pks)
    for start in range(0, len(listed), _SLICE):
        with transaction.atomic():
            record.refold(listed[start : start + _SLICE])


def rebuild(progress: Callable[[int], None] = lambda tasks: None) -> int:
    """Returns the number of tasks."""
    done, last = 0, 0
    matching.distrust()
    while pks := list(TaskRow.objects.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:_SLICE]):
        refold(pks)
        done, last = done + len(pks), pks[-1]
        progress(len(pks))
    freshness.for_command()
    cancels.recount()
    spend.recount()
    with derive.paused():
        workflows.recount()
    return done

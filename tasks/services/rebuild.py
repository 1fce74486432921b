"""Derives everything again from the log. Nothing here can reach an agent."""

from collections.abc import Callable, Collection

from tasks.derived import cancels, derive, freshness, spend, workflows
from tasks.derived.passages import matching
from tasks.eventlog import record, turns
from tasks.models.log import TaskRow

_PAGE = 200  # tasks


def refold(pks: Collection[int]) -> None:
    _refold(pks, turns.Turns(), lambda tasks: None)


def _refold(pks: Collection[int], job: turns.Turns, progress: Callable[[int], None]) -> None:
    for group in turns.groups(pks):
        with job.take():
            record.refold(group)
        progress(len(group))


def rebuild(progress: Callable[[int], None] = lambda tasks: None) -> int:
    """Returns the number of tasks."""
    done, last, job = 0, 0, turns.Turns()
    matching.distrust()
    while pks := list(TaskRow.objects.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:_PAGE]):
        _refold(pks, job, progress)
        done, last = done + len(pks), pks[-1]
    freshness.for_command()
    cancels.recount()
    spend.recount()
    with derive.paused():
        workflows.recount()
    return done

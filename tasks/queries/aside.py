"""What readers learn of tasks that were set aside, and what they get in place of one that cannot be shown."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import TypeVar

from django.db import OperationalError
from django.db.models import QuerySet

from tasks.clock import now
from tasks.db.prepared import prepared
from tasks.eventlog import aside
from tasks.models.aside import AsideRow, Stage
from tasks.queries import graph
from tasks.queries.tasks import TaskView
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.checks import SET_ASIDE, Failed
from tasks.rules.task import Task

T = TypeVar("T")

_BEFORE_SHOWING = tuple(stage for stage in Stage if stage != Stage.SHOW)


@prepared
def _at(scope: Scope, stages: tuple[Stage, ...], most: int | None = None) -> QuerySet:
    return visible_to(scope, AsideRow.objects).filter(stage__in=stages).values_list("task_id").distinct()[:most]


def count(scope: Scope) -> int:
    return len(_at.at_once(scope, tuple(Stage)))


def any_text_unread(scope: Scope) -> bool:
    return bool(_at(scope, (Stage.FOLD, Stage.INDEX), 1))


def resting_on_one(pks: Collection[int], scope: Scope) -> set[int]:
    """Those of these tasks that may lack a warning, since one that they rest on is set aside."""
    if not (faulty := {pk for (pk,) in _at.at_once(None, _BEFORE_SHOWING)}):
        return set()
    return {pk for pk in pks if not faulty.isdisjoint(set(graph.walk([pk], "up", scope)) - {pk})}


def shown(views: Sequence[TaskView], show: Callable[[Sequence[TaskView]], list[T]]) -> list[T]:
    """`show(views)`, with a stand-in for each task that it fails on."""
    try:
        return show(views)
    except Exception as error:
        if not aside.is_fault(error) or not views:
            raise
        if len(views) == 1:
            return show([stand_in(views[0], error)])
    half = len(views) // 2
    return shown(views[:half], show) + shown(views[half:], show)


def stand_in(view: TaskView, error: Exception) -> TaskView:
    """Sets the task aside, and returns one that claims nothing but its name and that fact."""
    cannot_show(view.pk, error)
    flag = Failed(SET_ASIDE, now(), aside.evidence(Stage.SHOW, type(error).__name__))
    return TaskView(view.pk, Task(view.task.agent, view.task.id), checks=[flag])


def cannot_show(pk: int, error: Exception) -> None:
    with suppress(OperationalError):  # A full disk can still be read.
        aside.put(pk, Stage.SHOW, error)

"""The review queue: open warnings and checks, grouped by the task that they come from."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Count, QuerySet

from tasks.clock import now
from tasks.db.sql import select
from tasks.models.derived import CheckRow, WarningRow
from tasks.models.log import EventRow
from tasks.queries import paging, scoped
from tasks.queries.tasks import Ref, TaskView, TaskWarning, refs, views
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.digests import digest
from tasks.rules.lineage import Warned
from tasks.rules.review import weight


class Group(NamedTuple):
    ref: Ref
    view: TaskView | None  # None: outside the reader's scope
    dependents: list[tuple[TaskView, TaskWarning]]
    open_dependents: int


class Open(NamedTuple):
    pk: int
    standing: str
    weight: str


class Waiting(NamedTuple):
    dependents: list[Open]  # nearest first
    seen: str  # sent with the form and checked when it comes back


def queue(scope: Scope, cursor: str | None, limit: int, each: int, without: str = "") -> paging.Page[Group]:
    """Newest first, with the nearest `each` open dependents of each group. The check `without` makes no group."""
    warnings, checks = _warnings(scope).filter(open=True), _open_checks(scope).exclude(name=without)
    if cursor:
        [before] = paging.read_cursor(cursor, 1)
        warnings, checks = warnings.filter(source__lt=before), checks.filter(task__lt=before)
    sources = warnings.order_by("-source_id").values_list("source_id", flat=True).distinct()[: limit + 1]
    failing = checks.order_by("-task_id").values_list("task_id", flat=True).distinct()[: limit + 1]
    shown, after = paging.cut(sorted({*sources, *failing}, reverse=True), limit, str)
    nearest = [_nearest(warnings.filter(source=pk))[:each].query.sql_with_params() for pk in shown]
    union = " UNION ALL ".join(f"SELECT * FROM ({query}) AS nearest" for query, _ in nearest)
    pairs = select(union, *(param for _, params in nearest for param in params)) if shown else []
    return _groups(shown, pairs, scope), after


def every(scope: Scope, page: int = 200) -> Iterator[Group]:
    """The whole queue. A group with many dependents comes in several parts, and only the first has its view."""
    rows = _warnings(scope).filter(open=True)
    sources = rows.values_list("source_id", flat=True).distinct()
    for pk in sorted({*sources, *_open_checks(scope).values_list("task_id", flat=True).distinct()}, reverse=True):
        pairs, ref = list(_nearest(rows.filter(source=pk))), refs([pk], scope)[pk]
        for start in range(0, len(pairs) or 1, page):
            own = None if start else next(iter(views([pk], scope)), None)
            yield Group(ref, own, _dependents(pairs[start : start + page], scope)[pk], len(pairs))


def group(pk: int, scope: Scope, skip: int, limit: int) -> tuple[Group, bool]:
    """One task with a page of all its warned dependents, the decided ones too, and whether there are more."""
    pairs = list(_nearest(_warnings(scope).filter(source=pk).exclude(standing="note"))[skip : skip + limit + 1])
    return _groups([pk], pairs[:limit], scope)[0], len(pairs) > limit


def open_dependents(pk: int, scope: Scope) -> int:
    return _warnings(scope).filter(source=pk, open=True).count()


def waiting(pk: int, scope: Scope) -> Waiting:
    rows = _warnings(scope).filter(source=pk, open=True).order_by("depth", "task_id")
    found = list(rows.values_list("task_id", "standing", *Warned._fields))
    dependents = [Open(task, standing, weight(Warned(*warned))) for task, standing, *warned in found]
    return Waiting(dependents, digest(found))


def dependents(source: int, pks: list[int], scope: Scope) -> list[tuple[TaskView, TaskWarning]]:
    """These tasks, each with its warning about the source."""
    return _dependents([(source, pk) for pk in pks], scope)[source]


def was_requested(source: int, scope: Scope, key: str) -> bool:
    """Whether a verdict on any dependent was recorded by the request that has this key."""
    pks = list(_warnings(scope).filter(source=source).values_list("task_id", flat=True))
    return EventRow.objects.filter(task__among=pks, kind="Decision", raw__contains=key).exists()


def tasks_with_open_checks(scope: Scope, page: int = 200) -> Iterator[TaskView]:
    pks, last = _open_checks(scope).order_by("task_id").values_list("task_id", flat=True).distinct(), 0
    while some := list(pks.filter(task__gt=last)[:page]):
        yield from views(some, scope)
        last = some[-1]


def _warnings(scope: Scope) -> QuerySet[WarningRow]:
    return visible_to(scope, scoped.warnings(scope))


def _open_checks(scope: Scope) -> QuerySet[CheckRow]:
    return visible_to(scope, CheckRow.objects).filter(open=True, due__lte=now())


def _nearest(warnings: QuerySet[WarningRow]) -> QuerySet[WarningRow, tuple[int, int]]:
    return warnings.order_by("depth", "task_id").values_list("source_id", "task_id")


def _groups(pks: list[int], pairs: list[tuple[int, int]], scope: Scope) -> list[Group]:
    named, own, dependents = refs(pks, scope), {view.pk: view for view in views(pks, scope)}, _dependents(pairs, scope)
    counts = dict(_warnings(scope).filter(source__among=pks, open=True).values_list("source_id").annotate(n=Count("*")))
    return [Group(named[pk], own.get(pk), dependents[pk], counts.get(pk, 0)) for pk in pks]


def _dependents(pairs: list[tuple[int, int]], scope: Scope) -> dict[int, list[tuple[TaskView, TaskWarning]]]:
    """Each has only its warnings about these sources."""
    read = views(list({pk for _, pk in pairs}), scope, about={source for source, _ in pairs})
    warned = {(w.source.pk, view.pk): (view, w) for view in read for w in view.warnings}
    found = defaultdict(list)
    for source, pk in pairs:
        if (source, pk) in warned:
            found[source].append(warned[source, pk])
    return found

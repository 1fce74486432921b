"""The review queue: open warnings and checks, grouped by the task that they come from."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from django.db.models import Count, QuerySet

from tasks.clock import now
from tasks.db.sql import select
from tasks.derived import derive
from tasks.models.derived import CheckRow, WarningRow
from tasks.queries import scoped
from tasks.queries.tasks import Ref, TaskView, TaskWarning, refs, views
from tasks.rules import refusals
from tasks.rules.access import Principal, Scope
from tasks.rules.lineage import Warned
from tasks.rules.review import OPEN, REVIEW, weight
from tasks.services import decisions

_CHANGED = "The open dependents, or what is known about them, have changed since you looked. Look again."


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
    source: int
    dependents: list[Open]  # nearest first
    seen: str  # goes into the form and comes back with it


def queue(scope: Scope, before: int | None, limit: int, each: int) -> tuple[list[Group], int | None]:
    """Newest first, with the nearest `each` open dependents of each group, and the cursor of the next page."""
    warnings, checks = _warnings(scope).filter(open=True), _open_checks(scope)
    if before is not None:
        warnings, checks = warnings.filter(source__lt=before), checks.filter(task__lt=before)
    sources = warnings.order_by("-source_id").values_list("source_id", flat=True).distinct()[: limit + 1]
    failing = checks.order_by("-task_id").values_list("task_id", flat=True).distinct()[: limit + 1]
    pks = sorted({*sources, *failing}, reverse=True)
    shown = pks[:limit]
    nearest = [_nearest(warnings.filter(source=pk))[:each].query.sql_with_params() for pk in shown]
    union = " UNION ALL ".join(f"SELECT * FROM ({query}) AS nearest" for query, _ in nearest)
    pairs = select(union, *(param for _, params in nearest for param in params)) if shown else []
    return _groups(shown, pairs, scope), shown[-1] if len(pks) > limit else None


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
    return Waiting(pk, dependents, blake2b(repr(found).encode(), digest_size=16).hexdigest())


def nearest(all_open: Waiting, scope: Scope, most: int) -> list[tuple[TaskView, TaskWarning]]:
    return _read(all_open.source, all_open.dependents[:most], scope)


def review_all(principal: Principal, pk: int, seen: str, verdict: str, reason: str) -> int:
    """Give one verdict on every open dependent of a task, if they and their evidence are as the operator saw them."""
    derive.catch_up()
    now = waiting(pk, principal.agents)
    if now.seen != seen:
        raise refusals.Refused(_CHANGED)
    decided = 0
    for start in range(0, len(now.dependents), decisions.MOST_AT_ONCE):
        shown = now.dependents[start : start + decisions.MOST_AT_ONCE]
        derive.catch_up()
        found = _read(pk, shown, principal.agents)
        after_discards = bool(start) and verdict == "discarded"
        if len(found) != len(shown) or not all(
            _as_shown(then, warning, after_discards) for then, (_, warning) in zip(shown, found, strict=True)
        ):
            raise refusals.Refused(f"{decided:,} were decided. {_CHANGED}" if decided else _CHANGED)
        answers = [
            decisions.Answer(view.pk, REVIEW, warning.subject, asked.seen, verdict)
            for view, warning in found
            if (asked := decisions.question(view, REVIEW, warning.subject)).current != verdict
        ]
        decisions.answer(principal, answers, reason)
        decided += len(answers)
    return decided


def _as_shown(then: Open, warning: TaskWarning, after_discards: bool) -> bool:
    if after_discards:  # The results that this same verdict has just discarded add to the evidence against the rest.
        return warning.standing in OPEN
    return (warning.standing, warning.weight) == (then.standing, then.weight)


def _read(source: int, some: list[Open], scope: Scope) -> list[tuple[TaskView, TaskWarning]]:
    return _dependents([(source, dependent.pk) for dependent in some], scope)[source]


def tasks_with_open_checks(scope: Scope, page: int = 200) -> Iterator[TaskView]:
    pks, last = _open_checks(scope).order_by("task_id").values_list("task_id", flat=True).distinct(), 0
    while some := list(pks.filter(task__gt=last)[:page]):
        yield from views(some, scope)
        last = some[-1]


def _warnings(scope: Scope) -> QuerySet[WarningRow]:
    return WarningRow.objects.all() if scope is None else scoped.warnings(scope).filter(task__agent__name__in=scope)


def _open_checks(scope: Scope) -> QuerySet[CheckRow]:
    checks = CheckRow.objects.filter(open=True, due__lte=now())
    return checks if scope is None else checks.filter(task__agent__name__in=scope)


def _nearest(warnings: QuerySet[WarningRow]) -> QuerySet[WarningRow, tuple[int, int]]:
    return warnings.order_by("depth", "task_id").values_list("source_id", "task_id")


def _groups(pks: list[int], pairs: list[tuple[int, int]], scope: Scope) -> list[Group]:
    named, own, dependents = refs(pks, scope), {view.pk: view for view in views(pks, scope)}, _dependents(pairs, scope)
    counts = dict(_warnings(scope).filter(source__among=pks, open=True).values_list("source_id").annotate(n=Count("*")))
    return [Group(named[pk], own.get(pk), dependents[pk], counts.get(pk, 0)) for pk in pks]


def _dependents(pairs: list[tuple[int, int]], scope: Scope) -> dict[int, list[tuple[TaskView, TaskWarning]]]:
    warned = {
        (w.source.pk, view.pk): (view, w) for view in views([pk for _, pk in pairs], scope) for w in view.warnings
    }
    found = defaultdict(list)
    for source, pk in pairs:
        if (source, pk) in warned:
            found[source].append(warned[source, pk])
    return found

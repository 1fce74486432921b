"""The task list as pages show it: each delegate under its parent, if that is in the list too.

A task with several parents is listed once, under the one that is nearest to a first task. So lists have no circles.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from tasks.models.log import TaskRow
from tasks.models.workflows import MemberRow
from tasks.queries import search, workflows
from tasks.queries.delegates import has_any
from tasks.queries.search import Filters
from tasks.queries.tasks import TaskView, Wait, views
from tasks.rules.access import Scope
from tasks.rules.workflows import Total

SHOWN = 6  # delegates under one task of the list, at all depths


class Line(NamedTuple):
    view: TaskView
    depth: int  # of its indent
    total: Total | None  # of the workflow that it began
    delegated: bool
    folded: "Folded | None"  # on the last line of a tree that has more


class Folded(NamedTuple):
    under: TaskView
    tasks: int


class Page(NamedTuple):
    lines: list[Line]
    next: str | None


def find(filters: Filters, scope: Scope, cursor: str | None, limit: int, wait: Wait = None) -> Page:
    """`limit` counts the tasks that are not indented. A ranking stays flat, and so does a search: it folds no hit."""
    given = filters.cleaned_data
    if given["q"] or given["workflow"] or given["sort"] in ("burn", "spend"):
        page = search.find(filters, scope, cursor, limit, wait)
        return Page(_lines(page.tasks, {}, scope), page.next)
    if wait:
        wait()
    rows = search.matching(filters, scope)
    parent = MemberRow.objects.filter(task=OuterRef(OuterRef("pk"))).order_by("depth", "root_id").values("parent")
    page = search.newest(rows.filter(~Exists(rows.filter(pk=Subquery(parent[:1])))), scope, cursor, limit, wait)
    below = _delegates([view.pk for view in page.tasks], rows) if any(has_any(v.task) for v in page.tasks) else {}
    return Page(_lines(page.tasks, below, scope), page.next)


def _delegates(heads: Collection[int], rows: QuerySet[TaskRow]) -> dict[int, list[int]]:
    """Those of the rows that are in the heads' workflows, by parent: the running first, and then by start."""
    roots = MemberRow.objects.filter(task__among=heads).values("root")
    places = MemberRow.objects.filter(task__in=MemberRow.objects.filter(root__in=roots).values("task"))
    parents = dict(places.order_by("-depth", "-root_id").values_list("task_id", "parent_id"))
    below = defaultdict(list)
    if pks := parents.keys() - heads:
        found = rows.filter(pk__among=pks).values_list("ended_at", "started_at", "pk")
        for *_, pk in sorted((ended is not None, started, pk) for ended, started, pk in found):
            below[parents[pk]].append(pk)
    return below


def _lines(heads: list[TaskView], below: Mapping[int, list[int]], scope: Scope) -> list[Line]:
    trees = {head.pk: _tree(head.pk, below) for head in heads}
    delegates = [pk for shown, _ in trees.values() for pk, depth in shown if depth]
    listed = {view.pk: view for view in (*heads, *(views(delegates, scope) if delegates else ()))}
    roots = workflows.roots_of(listed)
    began = [pk for pk, view in listed.items() if pk in roots[pk] and has_any(view.task)]
    totals = {pk: t for pk, t in workflows.totals(began, scope).items() if t.members > 1} if began else {}
    lines = []
    for head in heads:
        shown, more = trees[head.pk]
        lines += [Line(listed[pk], depth, totals.get(pk), pk not in roots[pk], None) for pk, depth in shown]
        if more:
            lines[-1] = lines[-1]._replace(folded=Folded(head, more))
    return lines


def _tree(head: int, below: Mapping[int, list[int]]) -> tuple[list[tuple[int, int]], int]:
    """The head and its nearest delegates with their depths, each after its parent, and how many are left out."""
    nearest, waiting = [], deque([head])
    while waiting:
        nearest.append(pk := waiting.popleft())
        waiting += below.get(pk, ())
    kept, shown, stack = set(nearest[: SHOWN + 1]), [], [(head, 0)]
    while stack:
        pk, depth = stack.pop()
        shown.append((pk, depth))
        stack += [(delegate, depth + 1) for delegate in below.get(pk, [])[:SHOWN][::-1] if delegate in kept]
    return shown, len(nearest) - len(shown)

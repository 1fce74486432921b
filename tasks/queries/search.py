"""Finding tasks: the filters that pages, the API and `report` share."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from tasks.clock import now
from tasks.db import search_index
from tasks.db.prepared import prepared
from tasks.db.sql import select
from tasks.models.derived import CheckRow, SpendRow
from tasks.models.log import TaskRow
from tasks.queries import burn, graph, paging, scoped
from tasks.queries.filters import Amount, Choice, Currency, Duration, FilterForm, Moment, Search, TaskName, Text
from tasks.queries.report import documents
from tasks.queries.tasks import TaskView, Wait, pks_named, portions, views
from tasks.queries.visibility import task_rows, visible_to
from tasks.rules.access import Scope
from tasks.rules.checks import CHECKS, DOUBT_CHECKS
from tasks.rules.events import STATES
from tasks.rules.lineage import LEVELS, SPREADING
from tasks.rules.units import MOST_MONEY

WARNED = {"any": Q(level__in=SPREADING), "open": Q(open=True) | Q(level="at_risk")}
FAILED = {"any": Q(), "open": Q(open=True), "serious": Q(open=True) & ~Q(name="no_policy")}
LATEST = 2_000  # tasks among which a search looks first
_FEW = 2_000

Found = tuple[int, str]  # a task, and the cursor of the page that would follow it

_LOOKUPS = {
    "agent": "agent__name",
    "state": "state",
    "type": "type",
    "context": "context_id",
    "caller": "caller",
    "since": "started_at__gte",
    "until": "started_at__lt",
}


class Filters(FilterForm):
    q = Search()
    agent = Text()
    state = Choice(STATES)
    type = Text()
    context = Text()
    caller = Text()
    outcome = Choice(("any", "pending", "honored", "not_honored", "too_late"))
    warning = Choice(("any", "open", *LEVELS))
    check = Choice((*FAILED, *CHECKS))
    since = Moment()
    until = Moment()
    within = Duration()
    workflow = TaskName()
    currency = Currency()
    min_spend = Amount()
    max_spend = Amount()
    sort = Choice(("newest", "burn", "spend"))

    @property
    def spend(self) -> QuerySet[SpendRow]:
        """Tasks' totals in the one currency that is filtered and sorted by."""
        return SpendRow.objects.filter(currency=self.cleaned_data["currency"] or "USD")


class Page(NamedTuple):
    tasks: list[TaskView]
    next: str | None  # the cursor of the page after this


def matching(filters: Filters, scope: Scope, first: int = 0) -> QuerySet[TaskRow]:
    given = filters.cleaned_data
    rows = task_rows(scope).filter(**filters.lookups(_LOOKUPS))
    if given["q"]:
        rows = rows.filter(pk__in=search_index.tasks_with(given["q"], first))
    if outcome := given["outcome"]:
        rows = rows.filter(outcome__isnull=False) if outcome == "any" else rows.filter(outcome=outcome)
    if level := given["warning"]:
        rows = rows.filter(pk__in=scoped.warnings(scope).filter(WARNED.get(level, Q(level=level))).values("task"))
    if check := given["check"]:
        failed = FAILED.get(check, Q(name=check))
        rows = rows.filter(pk__in=CheckRow.objects.filter(failed, due__lte=now()).values("task"))
    if given["workflow"]:
        agent, _, task_id = given["workflow"].partition("/")
        tree = graph.walk(pks_named(unquote(agent), task_id, scope), "up", where="edge.delegated_at IS NOT NULL")
        rows = rows.filter(pk__among=tree)
    if (bounds := filters.lookups({"min_spend": "amount__gte", "max_spend": "amount__lte"})) or given["currency"]:
        rows = rows.filter(Exists(filters.spend.filter(task=OuterRef("pk"), **bounds)))
    if given["within"] is not None:
        rows = rows.filter(started_at__gte=now() - given["within"], started_at__lte=now() + burn.AHEAD)
    return rows


def find(filters: Filters, scope: Scope, cursor: str | None = None, limit: int = 50, wait: Wait = None) -> Page:
    """Newest first. Sorted by burn, the tasks that are spending come before those; by spend, all that have any."""
    return _read(_find(filters, scope, cursor, limit), scope, wait)


def find_portion(filters: Filters, scope: Scope, cursor: str | None, limit: int, wait: Wait, with_paths: bool) -> Page:
    """Like `find`, but the page ends early where its tasks' warnings would make it too large."""
    found, after = _find(filters, scope, cursor, limit)
    room = len(next(portions([pk for pk, _ in found], scope, with_paths)))
    return _read((found[:room], found[room - 1][1] if room < len(found) else after), scope, wait)


def _find(filters: Filters, scope: Scope, cursor: str | None, limit: int) -> paging.Page[Found]:
    rows = matching(filters, scope)
    if filters.cleaned_data["sort"] == "spend":
        rest = rows.filter(~Exists(filters.spend.filter(task=OuterRef("pk"))))
        return _page(_by_spend(_dearest(filters, rows), cursor, limit), rest, cursor, limit)
    if filters.cleaned_data["q"] and not cursor and filters.cleaned_data["sort"] != "burn":
        # A common word fills the first page from the latest tasks, with no need to sort all that have it.
        query = "SELECT MIN(started_at), MIN(id) FROM (SELECT started_at, id FROM task ORDER BY 1 DESC LIMIT %s) latest"
        [(since, lowest)] = select(query, LATEST)
        latest = matching(filters, scope, lowest or 0).filter(started_at__gt=since or 0)
        rows = latest if latest[limit:].exists() else rows
    first = _burning(filters, rows)
    return _page(_ranked(first, cursor, limit), _without(rows, first), cursor, limit)


def newest(rows: QuerySet[TaskRow], scope: Scope, cursor: str | None, limit: int, wait: Wait = None) -> Page:
    return _read(_page(None if cursor else [], rows, cursor, limit), scope, wait)


def every(filters: Filters, scope: Scope, wait: Wait = None, with_paths: bool = True) -> Iterator[list[TaskView]]:
    """All pages. Burn and spend are ranked once, so that no task is skipped or repeated as they change."""
    rows = matching(filters, scope)
    if filters.cleaned_data["sort"] == "spend":
        first = list(_dearest(filters, rows).values_list("task_id", flat=True))
    else:
        first = _burning(filters, rows)
    rest = _without(rows, first)
    pages = paging.every(lambda cursor: _page(_ranked(first, cursor, 200), rest, cursor, 200))
    parts = (part for page in pages for part in portions([pk for pk, _ in page], scope, with_paths))
    return (views(part, scope, wait) for part in parts)


def _burning(filters: Filters, rows: QuerySet[TaskRow]) -> list[int]:
    return burn.ranked(rows) if filters.cleaned_data["sort"] == "burn" else []


def _without(rows: QuerySet[TaskRow], pks: list[int]) -> QuerySet[TaskRow]:
    return rows.exclude(pk__among=pks) if pks else rows


def _ranked(first: list[int], cursor: str | None, limit: int) -> list[Found] | None:
    """Among the tasks in `first`, a cursor is "b" and how many to skip. None for any other cursor."""
    if not (among_first := re.fullmatch(r"b(\d{1,9})", cursor or "b0", re.ASCII)):
        return None
    skip = int(among_first[1])
    return [(pk, f"b{place}") for place, pk in enumerate(first[skip : skip + limit + 1], skip + 1)]


def _dearest(filters: Filters, rows: QuerySet[TaskRow]) -> QuerySet[SpendRow]:
    """Few tasks are sorted. For many, it is quicker to go down the index of amounts until a page is full."""
    some = list(rows.values_list("pk", flat=True)[: _FEW + 1])
    wanted = Q(task__among=some) if len(some) <= _FEW else Exists(rows.filter(pk=OuterRef("task")))
    return filters.spend.filter(wanted).order_by("-amount", "-task_id")


def _by_spend(spend: QuerySet[SpendRow], cursor: str | None, limit: int) -> list[Found] | None:
    """Among the tasks that have spend, a cursor is "s", an amount and a task. None for any other cursor."""
    if cursor:
        last = re.fullmatch(r"s(\d{1,19})_(\d{1,18})", cursor, re.ASCII)
        if not last or int(last[1]) > MOST_MONEY:
            return None
        spend = spend.filter(Q(amount__lt=last[1]) | Q(task__lt=last[2]), amount__lte=last[1])
    return [(pk, f"s{amount}_{pk}") for amount, pk in spend.values_list("amount", "task_id")[: limit + 1]]


def _page(first: list[Found] | None, rows: QuerySet[TaskRow], cursor: str | None, limit: int) -> paging.Page[Found]:
    """The tasks in `first`, and then the newest of the rows. With None, the cursor is one among the rows."""
    if first is None:
        started_at, last_pk = paging.read_cursor(cursor or "", 2)
        last = TaskRow.objects.filter(pk=last_pk).values_list("a2a_id", "pk").first() or ("", 0)
        rows = rows.extra(where=["(task.started_at, task.a2a_id, task.id) < (%s, %s, %s)"], params=[started_at, *last])
    found = first or []
    # Ties go by task id, so that the order does not depend on which was stored first.
    latest = rows.order_by("-started_at", "-a2a_id", "-pk").values_list("started_at", "pk")[: limit + 1 - len(found)]
    found += [(pk, f"{started_at}_{pk}") for started_at, pk in latest]
    return paging.cut(found, limit, lambda row: row[1])


def _read(page: paging.Page[Found], scope: Scope, wait: Wait) -> Page:
    found, after = page
    return Page(views([pk for pk, _ in found], scope, wait), after)


def any_task(scope: Scope) -> bool:
    return visible_to(scope, TaskRow.objects).exists()


def count_by_state(scope: Scope) -> dict[str, int]:
    return dict(_by_state(scope))


def pending_by_state(scope: Scope) -> dict[str, int]:
    return dict(_pending_by_state(scope))


def doubted_by_state(scope: Scope) -> dict[str, int]:
    """Those that are lost or stalled."""
    return dict(_doubted_by_state(scope))


@prepared
def _by_state(scope: Scope) -> QuerySet:
    return task_rows(scope).values_list("state").annotate(count=Count("*"))


@prepared
def _pending_by_state(scope: Scope) -> QuerySet:
    return visible_to(scope, TaskRow.objects).filter(outcome="pending").values_list("state").annotate(count=Count("*"))


@prepared
def _doubted_by_state(scope: Scope) -> QuerySet:
    checks = visible_to(scope, CheckRow.objects).filter(name__in=DOUBT_CHECKS)
    return checks.values_list("task__state").annotate(count=Count("task", distinct=True))


def types(scope: Scope, most: int = 200) -> list[str]:
    if scope is not None:
        return list(
            visible_to(scope, TaskRow.objects).order_by("type").values_list("type", flat=True).distinct()[:most]
        )
    # One step in the index for each type, where DISTINCT would read every task.
    query = """WITH RECURSIVE found(type) AS (
                   SELECT MIN(type) FROM task
                   UNION ALL SELECT (SELECT MIN(type) FROM task WHERE type > found.type) FROM found
                   WHERE type IS NOT NULL
               ) SELECT type FROM found WHERE type IS NOT NULL LIMIT %s"""
    return [name for (name,) in select(query, most)]


def as_json(pages: Iterable[list[TaskView]], scope: Scope, with_paths: bool = True) -> Iterator[str]:
    """`{"tasks": [...]}`, a page at a time and a task a line."""
    yield '{"tasks": ['
    separator = "\n"
    for page in filter(None, pages):
        tasks = documents(page, scope, with_paths)
        yield separator + ",\n".join(msgspec.json.encode(task).decode() for task in tasks)
        separator = ",\n"
    yield "\n]}\n"

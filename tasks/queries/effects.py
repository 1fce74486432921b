"""Reading the ledger of side effects: the filters that its pages and the API share."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from django.db.models import Q, QuerySet

from tasks.models.effects import LedgerRow
from tasks.models.log import TaskRow
from tasks.queries import follow_ups as follow_up_queries
from tasks.queries import graph, paging
from tasks.queries.filters import Choice, FilterForm, Moment, Search, Text
from tasks.queries.follow_ups import FollowUp
from tasks.queries.tasks import Ref, refs
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.effects import ACCEPT_EFFECT, OPEN, STANDINGS
from tasks.rules.follow_ups import COMPENSATION
from tasks.rules.task import MOMENTS, Decided, Task

FLAGS = {
    "repeated": Q(repeated=True),
    "no_key": Q(key__isnull=True, role="effect"),
    "retry": Q(role="retry"),
    "undo": Q(role="undo"),
}
_LOOKUPS = {"kind": "kind", "moment": "moment", "since": "at__gte", "until": "at__lt"}


class Filters(FilterForm):
    q = Search(help_text="Text in the key or the description.")
    agent = Text()
    task = Text(help_text="A task's id.")
    kind = Text()
    moment = Choice(MOMENTS)
    standing = Choice(STANDINGS, help_text="`open` is all that are neither undone nor accepted.")
    flag = Choice(FLAGS)
    since = Moment()
    until = Moment()


class Line(NamedTuple):
    row: LedgerRow
    task: Task
    accepted: Decided | None
    compensation: FollowUp | None
    undone_by: Ref | None  # the task that reported the undo


def matching(filters: Filters, scope: Scope) -> QuerySet[LedgerRow]:
    given, of_agent = filters.cleaned_data, filters.lookups({"agent": "agent__name"})
    rows = visible_to(scope, LedgerRow.objects).filter(FLAGS.get(given["flag"], Q()), **filters.lookups(_LOOKUPS))
    if given["task"]:  # Apart from the agent, whose index would be walked instead.
        rows = rows.filter(task__in=TaskRow.objects.filter(a2a_id=given["task"], **of_agent).values("pk"))
    else:
        rows = rows.filter(**of_agent)
    if standing := given["standing"]:
        rows = rows.filter(standing__in=OPEN if standing == "open" else [standing])
    if q := given["q"]:
        rows = rows.filter(Q(key__has=q) | Q(compensates__has=q) | Q(description__has=q))
    return rows


def find(filters: Filters, scope: Scope, cursor: str | None = None, limit: int = 50) -> paging.Page[Line]:
    """Newest first."""
    rows, after = paging.page(matching(filters, scope), cursor, limit)
    return _lines(rows, scope), after


def every(filters: Filters, scope: Scope) -> Iterator[Line]:
    return chain.from_iterable(paging.every(lambda cursor: find(filters, scope, cursor, limit=1000)))


def count(filters: Filters, scope: Scope, most: int) -> int:
    """No more than `most`, so that a long ledger is not read to be counted."""
    return matching(filters, scope).values("pk")[:most].count()


def kinds(scope: Scope, most: int = 200) -> list[str]:
    return list(visible_to(scope, LedgerRow.objects).order_by("kind").values_list("kind", flat=True).distinct()[:most])


def of_task(pk: int, scope: Scope, most: int) -> list[Line]:
    """In order of time. If there are more than `most`, the open ones are shown first."""
    rows = LedgerRow.objects.filter(task=pk).order_by("at", "pk")
    found = list(rows.filter(standing__in=OPEN)[:most])
    found += rows.exclude(standing__in=OPEN)[: most - len(found)]
    return _lines(sorted(found, key=lambda row: (row.at, row.pk)), scope)


def count_open(pk: int) -> int:
    return LedgerRow.objects.filter(task=pk, standing__in=OPEN).count()


def _lines(rows: Sequence[LedgerRow], scope: Scope) -> list[Line]:
    tasks = graph.folded({row.task_id for row in rows})
    accepted = {pk: task.decided(ACCEPT_EFFECT) for pk, task in tasks.items()}
    sent = {pk: task.decided(COMPENSATION) for pk, task in tasks.items()}
    latest = {row.pk: found for row in rows if (found := sent[row.task_id].get(row.reference))}
    compensations = dict(zip(latest, follow_up_queries.describe(list(latest.values()), scope), strict=True))
    undoers = refs({row.undone_by for row in rows if row.undone_by}, scope)
    return [
        Line(
            row,
            tasks[row.task_id],
            accepted[row.task_id].get(row.reference) if row.standing == "accepted" else None,
            compensations.get(row.pk),
            undoers.get(row.undone_by or 0),
        )
        for row in rows
    ]

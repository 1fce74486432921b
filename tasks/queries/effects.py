"""Reading the ledger of side effects: the filters that its pages and the API share."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from tasks.models.effects import LedgerRow
from tasks.models.log import TaskRow
from tasks.queries import cursors, graph
from tasks.queries import follow_ups as follow_up_queries
from tasks.queries.follow_ups import FollowUp
from tasks.queries.search import LONGEST_SEARCH, moment
from tasks.queries.tasks import Ref, refs
from tasks.rules.access import Scope
from tasks.rules.effects import ACCEPT_EFFECT, OPEN, STANDINGS
from tasks.rules.follow_ups import COMPENSATION
from tasks.rules.task import MOMENTS, Decided, Task
from tasks.wire.text import clean

FLAGS = {
    "repeated": Q(repeated=True),
    "no_key": Q(key__isnull=True, role="effect"),
    "retry": Q(role="retry"),
    "undo": Q(role="undo"),
}
CHOICES: dict[str, Collection[str]] = {"moment": MOMENTS, "standing": STANDINGS, "flag": FLAGS}


@dataclass(frozen=True, slots=True)
class Filters:
    q: str = ""
    agent: str = ""
    task: str = ""
    kind: str = ""
    moment: str = ""
    standing: str = ""  # "open" includes those whose undo is under way, failed or unconfirmed
    flag: str = ""
    since: str = ""
    until: str = ""

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Filters":
        filters = cls(**{field.name: clean(given.get(field.name) or "") for field in fields(cls)})
        for name, choices in CHOICES.items():
            if (value := getattr(filters, name)) and value not in choices:
                raise ValueError(f"{name}: {value[:80]!r} is not one of {', '.join(choices)}")
        if len(filters.q) > LONGEST_SEARCH:
            raise ValueError(f"q: a search is at most {LONGEST_SEARCH} characters")
        moment("since", filters.since), moment("until", filters.until)
        return filters

    def given(self) -> dict[str, str]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name))}


class Line(NamedTuple):
    row: LedgerRow
    task: Task
    accepted: Decided | None
    compensation: FollowUp | None
    undone_by: Ref | None  # the task that reported the undo


class Page(NamedTuple):
    lines: list[Line]
    next: str | None


def matching(filters: Filters, scope: Scope) -> QuerySet[LedgerRow]:
    exact = {"kind": filters.kind, "moment": filters.moment}
    rows = _visible(scope).filter(FLAGS.get(filters.flag, Q()), **{k: value for k, value in exact.items() if value})
    of_agent = {"agent__name": filters.agent} if filters.agent else {}
    if filters.task:  # Apart from the agent, whose index would be walked instead.
        rows = rows.filter(task__in=TaskRow.objects.filter(a2a_id=filters.task, **of_agent).values("pk"))
    else:
        rows = rows.filter(**of_agent)
    if filters.standing:
        rows = rows.filter(standing__in=OPEN if filters.standing == "open" else [filters.standing])
    if q := filters.q.strip():
        rows = rows.filter(Q(key__icontains=q) | Q(compensates__icontains=q) | Q(description__icontains=q))
    if (since := moment("since", filters.since)) is not None:
        rows = rows.filter(at__gte=since)
    if (until := moment("until", filters.until)) is not None:
        rows = rows.filter(at__lt=until)
    return rows


def find(filters: Filters, scope: Scope, cursor: str | None = None, limit: int = 50) -> Page:
    """Newest first."""
    rows = matching(filters, scope).filter(cursors.past(cursor))
    found = list(rows.order_by("-at", "-pk")[: limit + 1])
    after = cursors.of(found[limit - 1].at, found[limit - 1].pk) if len(found) > limit else None
    return Page(_lines(found[:limit], scope), after)


def every(filters: Filters, scope: Scope) -> Iterator[Line]:
    cursor = None
    while True:
        lines, cursor = find(filters, scope, cursor, limit=1000)
        yield from lines
        if cursor is None:
            return


def count(filters: Filters, scope: Scope, most: int) -> int:
    """No more than `most`, so that a long ledger is not read to be counted."""
    return matching(filters, scope).values("pk")[:most].count()


def kinds(scope: Scope, most: int = 200) -> list[str]:
    return list(_visible(scope).order_by("kind").values_list("kind", flat=True).distinct()[:most])


def of_task(pk: int, scope: Scope, most: int) -> list[Line]:
    """In order of time. If there are more than `most`, the open ones are shown first."""
    rows = LedgerRow.objects.filter(task=pk).order_by("at", "pk")
    found = list(rows.filter(standing__in=OPEN)[:most])
    found += rows.exclude(standing__in=OPEN)[: most - len(found)]
    return _lines(sorted(found, key=lambda row: (row.at, row.pk)), scope)


def count_open(pk: int) -> int:
    return LedgerRow.objects.filter(task=pk, standing__in=OPEN).count()


def _visible(scope: Scope) -> QuerySet[LedgerRow]:
    return LedgerRow.objects.all() if scope is None else LedgerRow.objects.filter(agent__name__in=scope)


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

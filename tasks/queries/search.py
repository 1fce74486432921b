"""Finding tasks: the filters that pages, the API and `report` share."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from django.db.models import Count, Q, QuerySet

from tasks.clock import now
from tasks.db import search_index
from tasks.db.sql import select
from tasks.models.derived import CheckRow
from tasks.models.log import TaskRow
from tasks.queries import burn, scoped
from tasks.queries.report import documents
from tasks.queries.tasks import TaskView, Wait, views, visible
from tasks.rules.access import Scope
from tasks.rules.checks import CHECKS
from tasks.rules.events import STATES
from tasks.rules.lineage import LEVELS, SPREADING
from tasks.rules.units import SECOND, Time, to_time
from tasks.wire.text import clean

CHOICES: dict[str, Collection[str]] = {
    "state": STATES,
    "outcome": ("any", "pending", "honored", "not_honored", "too_late"),
    "warning": ("any", "open", *LEVELS),
    "check": ("any", "open", *CHECKS),
    "sort": ("newest", "burn"),
}
WARNED = {"any": Q(level__in=SPREADING), "open": Q(open=True) | Q(level="at_risk")}
LONGEST_SEARCH = 512  # characters
LATEST = 2_000  # tasks among which a search looks first

_SECONDS = {"m": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True, slots=True)
class Filters:
    q: str = ""
    agent: str = ""
    state: str = ""
    type: str = ""
    context: str = ""
    outcome: str = ""
    warning: str = ""
    check: str = ""
    since: str = ""
    until: str = ""
    within: str = ""
    sort: str = ""

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Filters":
        values = {field.name: clean(given.get(field.name) or "") for field in fields(cls)}
        filters = cls(**values | {"q": values["q"].strip()})
        for name, choices in CHOICES.items():
            if (value := getattr(filters, name)) and value not in choices:
                raise ValueError(f"{name}: {value[:80]!r} is not one of {', '.join(choices)}")
        if len(filters.q) > LONGEST_SEARCH:
            raise ValueError(f"q: a search is at most {LONGEST_SEARCH} characters")
        filters.period()
        return filters

    def given(self) -> dict[str, str]:
        """What `read` makes these filters from."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name))}

    def period(self) -> tuple[Time | None, Time | None]:
        """When the tasks started: from the first moment, and before the second."""
        starts = [at for at in (moment("since", self.since), _ago(self.within)) if at is not None]
        return max(starts, default=None), moment("until", self.until)


class Page(NamedTuple):
    tasks: list[TaskView]
    next: str | None  # the cursor of the page after this


def matching(filters: Filters, scope: Scope, first: int = 0) -> QuerySet[TaskRow]:
    exact = {"agent__name": filters.agent, "state": filters.state, "type": filters.type, "context_id": filters.context}
    rows = visible(scope).filter(**{name: value for name, value in exact.items() if value})
    if filters.q:
        rows = rows.filter(pk__in=search_index.tasks_with(filters.q, first))
    if filters.outcome:
        rows = rows.filter(outcome__isnull=False) if filters.outcome == "any" else rows.filter(outcome=filters.outcome)
    if filters.warning:
        warnings = scoped.warnings(scope).filter(WARNED.get(filters.warning, Q(level=filters.warning)))
        rows = rows.filter(pk__in=warnings.values("task"))
    if filters.check:
        failed = {"any": Q(), "open": Q(open=True)}
        checks = CheckRow.objects.filter(failed.get(filters.check, Q(name=filters.check)), due__lte=now())
        rows = rows.filter(pk__in=checks.values("task"))
    since, until = filters.period()
    if since is not None:
        rows = rows.filter(started_at__gte=since)
    if until is not None:
        rows = rows.filter(started_at__lt=until)
    return rows


def find(filters: Filters, scope: Scope, cursor: str | None = None, limit: int = 50, wait: Wait = None) -> Page:
    """Newest first. Sorted by burn, the tasks that are spending come before those."""
    rows = matching(filters, scope)
    if filters.q and not cursor and filters.sort != "burn":
        # A common word fills the first page from the latest tasks, with no need to sort all that have it.
        query = "SELECT MIN(started_at), MIN(id) FROM (SELECT started_at, id FROM task ORDER BY 1 DESC LIMIT %s) latest"
        [(since, first)] = select(query, LATEST)
        latest = matching(filters, scope, first or 0).filter(started_at__gt=since or 0)
        rows = latest if latest[limit:].exists() else rows
    return _page(rows, _burning(filters, rows), scope, cursor, limit, wait)


def every(filters: Filters, scope: Scope, wait: Wait = None) -> Iterator[list[TaskView]]:
    """All pages. Burn is ranked once, so that no task is skipped or repeated as the rates change."""
    rows = matching(filters, scope)
    first, cursor = _burning(filters, rows), None
    while True:
        tasks, cursor = _page(rows, first, scope, cursor, limit=200, wait=wait)
        yield tasks
        if cursor is None:
            return


def _burning(filters: Filters, rows: QuerySet[TaskRow]) -> list[int]:
    return burn.ranked(rows) if filters.sort == "burn" else []


def _page(rows: QuerySet[TaskRow], first: list[int], scope: Scope, cursor: str | None, limit: int, wait: Wait) -> Page:
    position = re.fullmatch(r"b(\d{1,9})|(-?\d{1,18})_(\d{1,18})", cursor or "b0", re.ASCII)
    if position is None:
        raise ValueError(f"cursor: {(cursor or '')[:80]!r} was not given by this server")
    rows = rows.exclude(pk__among=first) if first else rows
    if position[1]:
        skip = int(position[1])
        found = [(pk, f"b{place}") for place, pk in enumerate(first[skip : skip + limit + 1], skip + 1)]
    else:
        found, started_at = [], int(position[2])
        last = TaskRow.objects.filter(pk=int(position[3])).values_list("a2a_id", "pk").first() or ("", 0)
        rows = rows.extra(where=["(task.started_at, task.a2a_id, task.id) < (%s, %s, %s)"], params=[started_at, *last])
    # Ties go by task id, so that the order does not depend on which was stored first.
    newest = rows.order_by("-started_at", "-a2a_id", "-pk").values_list("started_at", "pk")[: limit + 1 - len(found)]
    found += [(pk, f"{started_at}_{pk}") for started_at, pk in newest]
    tasks = views([pk for pk, _ in found[:limit]], scope, wait)
    return Page(tasks, found[limit - 1][1] if len(found) > limit else None)


def count_by_state(scope: Scope) -> dict[str, int]:
    return dict(visible(scope).values_list("state").annotate(count=Count("*")))


def pending_by_state(scope: Scope) -> dict[str, int]:
    return dict(visible(scope).filter(outcome="pending").values_list("state").annotate(count=Count("*")))


def types(scope: Scope, most: int = 200) -> list[str]:
    if scope is not None:
        return list(visible(scope).order_by("type").values_list("type", flat=True).distinct()[:most])
    # One step in the index for each type, where DISTINCT would read every task.
    query = """WITH RECURSIVE found(type) AS (
                   SELECT MIN(type) FROM task
                   UNION ALL SELECT (SELECT MIN(type) FROM task WHERE type > found.type) FROM found
                   WHERE type IS NOT NULL
               ) SELECT type FROM found WHERE type IS NOT NULL LIMIT %s"""
    return [name for (name,) in select(query, most)]


def moment(name: str, text: str) -> Time | None:
    if not text:
        return None
    try:
        # An offset's "+" that was not escaped in a URL arrives as a space.
        found = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", text.strip()))
        return to_time(found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise ValueError(f"{name}: {text[:80]!r} is not a date or time such as 2026-03-02T10:00:00Z") from None


def _ago(text: str) -> Time | None:
    if not text:
        return None
    if not (found := re.fullmatch(r"(\d{1,5})([mhd])", text, re.ASCII)):
        raise ValueError(f"within: {text[:80]!r} is not a length of time such as 15m, 24h or 7d")
    return now() - int(found[1]) * _SECONDS[found[2]] * SECOND


def as_json(pages: Iterable[list[TaskView]], scope: Scope) -> Iterator[str]:
    """`{"tasks": [...]}`, a page at a time and a task a line."""
    yield '{"tasks": ['
    separator = "\n"
    for page in filter(None, pages):
        yield separator + ",\n".join(msgspec.json.encode(task).decode() for task in documents(page, scope))
        separator = ",\n"
    yield "\n]}\n"

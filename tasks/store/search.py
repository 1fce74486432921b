"""Finding tasks: the filters that pages, the API and `report` share."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from tasks.clock import now
from tasks.models.derived import CheckRow, WarningRow
from tasks.models.log import TaskRow
from tasks.rules.checks import CHECKS
from tasks.rules.events import STATES
from tasks.rules.lineage import LEVELS, SPREADING
from tasks.rules.units import Time, to_time
from tasks.store.queries import Scope, TaskView, views, visible
from tasks.wire.text import clean

CHOICES: dict[str, Collection[str]] = {
    "state": STATES,
    "outcome": ("any", "pending", "honored", "not_honored", "too_late"),
    "warning": ("any", *LEVELS),
    "check": ("any", *CHECKS),
}


@dataclass(frozen=True, slots=True)
class Filters:
    agent: str = ""
    state: str = ""
    type: str = ""
    context: str = ""
    outcome: str = ""
    warning: str = ""
    check: str = ""
    since: str = ""
    until: str = ""

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Filters":
        filters = cls(**{field.name: clean(given.get(field.name) or "") for field in fields(cls)})
        for name, choices in CHOICES.items():
            if (value := getattr(filters, name)) and value not in choices:
                raise ValueError(f"{name}: {value!r} is not one of {', '.join(choices)}")
        _moment("since", filters.since)
        _moment("until", filters.until)
        return filters


class Page(NamedTuple):
    tasks: list[TaskView]
    next: str | None  # the cursor of the page after this


def matching(filters: Filters, scope: Scope) -> QuerySet[TaskRow]:
    exact = {"agent__name": filters.agent, "state": filters.state, "type": filters.type, "context_id": filters.context}
    rows = visible(scope).filter(**{name: value for name, value in exact.items() if value})
    if filters.outcome:
        rows = rows.filter(outcome__isnull=False) if filters.outcome == "any" else rows.filter(outcome=filters.outcome)
    if filters.warning:
        levels = SPREADING if filters.warning == "any" else [filters.warning]
        rows = rows.filter(Exists(WarningRow.objects.filter(task=OuterRef("pk"), level__in=levels)))
    if filters.check:
        checks = CheckRow.objects.filter(task=OuterRef("pk"), due__lte=now())
        rows = rows.filter(Exists(checks if filters.check == "any" else checks.filter(name=filters.check)))
    if (since := _moment("since", filters.since)) is not None:
        rows = rows.filter(started_at__gte=since)
    if (until := _moment("until", filters.until)) is not None:
        rows = rows.filter(started_at__lt=until)
    return rows


def find(filters: Filters, scope: Scope, cursor: str | None = None, limit: int = 50) -> Page:
    """Newest first."""
    rows = matching(filters, scope).order_by("-started_at", "-pk")
    if cursor:
        try:
            started_at, pk = map(int, cursor.split("_"))
        except ValueError:
            raise ValueError(f"cursor: {cursor!r} was not given by this server") from None
        rows = rows.filter(Q(started_at__lt=started_at) | Q(pk__lt=pk), started_at__lte=started_at)
    found = list(rows.values_list("started_at", "pk")[: limit + 1])
    after = "{}_{}".format(*found[limit - 1]) if len(found) > limit else None
    return Page(views([pk for _, pk in found[:limit]], scope), after)


def count_by_state(scope: Scope) -> dict[str, int]:
    return dict(visible(scope).values_list("state").annotate(Count("*")))


def _moment(name: str, text: str) -> Time | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{name}: {text!r} is not a date or time such as 2026-03-02T10:00:00Z") from None
    return to_time(moment if moment.tzinfo else moment.replace(tzinfo=UTC))

"""Counts over the whole database, for monitoring."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Min, QuerySet

from tasks import clock
from tasks.models.derived import Change, CheckRow
from tasks.models.log import TaskRow
from tasks.models.outbox import CANCEL, Attempt
from tasks.queries.tracking import open_windows as tracked_windows
from tasks.queries.visibility import task_rows
from tasks.rules.units import SECOND


@dataclass(frozen=True, slots=True)
class Backlog:
    count: int
    oldest_seconds: float


def tasks_by_state() -> dict[str, int]:
    return _count_by(task_rows(None), "state")


def cancels_by_outcome() -> dict[str, int]:
    return _count_by(TaskRow.objects.filter(outcome__isnull=False), "outcome")


def closed_attempts_by_result() -> dict[str, int]:
    return _count_by(Attempt.objects.filter(purpose=CANCEL, open=False), "result")


def failed_checks_by_name() -> dict[str, int]:
    return _count_by(CheckRow.objects.filter(due__lte=clock.now()), "name")


def open_windows() -> Backlog:
    return _backlog(tracked_windows(None), "requested_at")


def outbox() -> Backlog:
    return _backlog(Attempt.objects.filter(open=True), "requested_at")


def underived() -> Backlog:
    return _backlog(Change.objects.all(), "at")


def _count_by(rows: QuerySet[Any], field: str) -> dict[str, int]:
    return dict(rows.order_by().values_list(field).annotate(Count("pk")))


def _backlog(rows: QuerySet[Any], since: str) -> Backlog:
    found = rows.aggregate(count=Count("pk"), oldest=Min(since))
    return Backlog(found["count"], max(0, clock.now() - found["oldest"]) / SECOND if found["count"] else 0.0)

"""Asking for many cancels at once, and seeing what became of each."""

import secrets
from collections.abc import Iterator
from typing import Any

from django.http import HttpResponseBase, JsonResponse
from django.urls import reverse
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.reading import NO_SUCH_TASK
from tasks.api.spreadsheet import csv_response
from tasks.derived import derive
from tasks.queries import bulk_cancels as bulk_cancel_queries
from tasks.rules.targets import OUTCOMES
from tasks.rules.units import rfc3339
from tasks.services import bulk_cancels
from tasks.wire.text import clean

router = Router(auth=Needs("viewer"), tags=["Cancels"])

COLUMNS = ("agent", "taskId", "role", "outcome", "state", "overdue", "endedAt", "detail")


class Named(Schema):
    agent: str
    taskId: str


class BulkRequest(Schema):
    tasks: list[Named] = Field(min_length=1, max_length=bulk_cancels.MOST_TARGETS)
    reason: str = Field("", max_length=2000)
    key: str = Field("", max_length=100, description="A second call with the same key requests nothing more.")


class TargetOutcome(Named):
    role: str = Field(description="task, delegate, dependent or selected")
    outcome: str = Field(description=", ".join(OUTCOMES))
    state: str = Field(description="As the agent last reported it.")
    overdue: bool
    endedAt: str | None
    detail: str = Field(description="Of the latest attempt.")


class BulkOutcomes(Schema):
    id: int
    page: str
    by: str
    reason: str
    requestedAt: str
    totals: dict[str, int] = Field(description="By outcome.")
    hidden: int = Field(description="Targets outside your access, which are in no total.")
    targets: list[TargetOutcome]


@router.post("bulk-cancels", auth=Needs("operator"), response={202: BulkOutcomes, **errors(404, 409)})
def request_bulk_cancel(request: Request, wanted: BulkRequest) -> JsonResponse:
    """202 says that the requests are stored, not that any task has stopped. If one task is unknown, none is asked."""
    principal = request.principal
    names = [(clean(task.agent), clean(task.taskId)) for task in wanted.tasks]
    pks = bulk_cancels.named(names, principal.agents)
    for place, name in enumerate(names):
        if name not in pks:
            raise HttpError(404, f"tasks.{place}: {NO_SUCH_TASK}")
    key = f"{principal.sender} {clean(wanted.key) or secrets.token_urlsafe()}"
    try:
        stored = bulk_cancels.request(
            principal, key, dict.fromkeys(pks.values(), "selected"), wanted.reason, "Named in the API"
        )
    except bulk_cancels.Refused as error:
        raise HttpError(409, str(error)) from None
    return JsonResponse(_document(_report(request, stored.pk)), status=202)


@router.get("bulk-cancels/{int:id}", response={200: BulkOutcomes, **errors(404)})
def get_bulk_cancel(request: Request, id: int) -> JsonResponse:
    """Each target's outcome as it is now."""
    return JsonResponse(_document(_report(request, id)))


@router.get("bulk-cancels/{int:id}.csv", response={200: None, **errors(404)})
def get_bulk_cancel_as_csv(request: Request, id: int) -> HttpResponseBase:
    """The same, as CSV."""
    return csv_response(f"cancels-{id}.csv", COLUMNS, _rows(_report(request, id)))


def _report(request: Request, pk: int) -> bulk_cancel_queries.Report:
    derive.catch_up()
    if report := bulk_cancel_queries.report(pk, request.principal.agents):
        return report
    raise HttpError(404, "No such bulk cancel is known, or its agents are outside your access.")


def _document(report: bulk_cancel_queries.Report) -> dict[str, Any]:
    return {
        "id": report.bulk.pk,
        "page": reverse("bulk-cancel", args=[report.bulk.pk]),
        "by": report.bulk.by,
        "reason": report.bulk.reason,
        "requestedAt": rfc3339(report.bulk.requested_at),
        "totals": report.totals(),
        "hidden": report.hidden,
        "targets": [dict(zip(COLUMNS, row, strict=True)) for row in _rows(report)],
    }


def _rows(report: bulk_cancel_queries.Report) -> Iterator[tuple[object, ...]]:
    for target, task, attempt in bulk_cancel_queries.details(report.targets):
        ended_at = None if task.ended_at is None else rfc3339(task.ended_at)
        detail = attempt.detail if attempt else ""
        yield task.agent, task.id, target.role, target.outcome, task.state, target.overdue, ended_at, detail

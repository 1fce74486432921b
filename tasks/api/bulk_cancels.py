"""Asking for many cancels at once, and seeing what became of each."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpResponseBase, JsonResponse
from django.urls import reverse
from ninja import Field, Router, Schema
from pydantic import AliasChoices

from tasks.api.auth import Needs
from tasks.api.cancels import TaskName
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.spreadsheet import csv_response
from tasks.derived import freshness
from tasks.queries import bulk_cancels
from tasks.rules.refusals import NOT_FOUND, Refused
from tasks.rules.targets import OUTCOMES
from tasks.rules.units import rfc3339
from tasks.services import cancels
from tasks.services.validation import LONGEST_REASON

router = Router(auth=Needs("viewer"), tags=["Cancels"])

COLUMNS = ("agent", "taskId", "role", "outcome", "state", "overdue", "endedAt", "detail")


class BulkRequest(Schema):
    tasks: list[TaskName] = Field(min_length=1, max_length=cancels.MOST_TARGETS)
    reason: str = Field("", max_length=LONGEST_REASON)
    key: str = Field(
        "",
        max_length=100,
        description="A second call with the same key requests nothing more. `requestId` means the same.",
        validation_alias=AliasChoices("key", "requestId"),
    )


class TargetOutcome(TaskName):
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


class BulkStored(BulkOutcomes):
    repeat: bool = Field(description="This is an earlier bulk cancel, and nothing was added to it.")


@router.post("bulk-cancels", auth=Needs("operator"), response={202: BulkStored, **errors(404, 409)})
def request_bulk_cancel(request: Request, wanted: BulkRequest) -> JsonResponse:
    """202 says that the requests are stored, not that any task has stopped. If one task is unknown, none is asked."""
    names = [(task.agent, task.taskId) for task in wanted.tasks]
    requested = cancels.request_named(request.principal, names, wanted.reason, wanted.key)
    return JsonResponse(_document(_report(request, requested.stored.pk)) | {"repeat": requested.repeat}, status=202)


@router.get("bulk-cancels/{int:id}", response={200: BulkOutcomes, **errors(404)})
def get_bulk_cancel(request: Request, id: int) -> JsonResponse:
    """Each target's outcome as it is now."""
    freshness.for_answer()
    return JsonResponse(_document(_report(request, id)))


@router.get("bulk-cancels/{int:id}.csv", response={200: None, **errors(404)})
def get_bulk_cancel_as_csv(request: Request, id: int) -> HttpResponseBase:
    """The same, as CSV."""
    freshness.for_answer()
    return csv_response(f"cancels-{id}.csv", COLUMNS, _rows(_report(request, id)))


def _report(request: Request, pk: int) -> bulk_cancels.Report:
    if report := bulk_cancels.report(pk, request.principal.agents):
        return report
    raise Refused("No such bulk cancel is known, or its agents are outside your access.", NOT_FOUND)


def _document(report: bulk_cancels.Report) -> dict[str, Any]:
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


def _rows(report: bulk_cancels.Report) -> Iterator[tuple[object, ...]]:
    for target, task, attempt in bulk_cancels.details(report.targets):
        ended_at = None if task.ended_at is None else rfc3339(task.ended_at)
        detail = attempt.detail if attempt else ""
        yield task.agent, task.id, target.role, target.outcome, task.state, target.overdue, ended_at, detail

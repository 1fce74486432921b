"""Asking agents to cancel one task or many, and seeing what came back."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpResponseBase, JsonResponse
from django.urls import reverse
from ninja import Field, Router, Schema, Status
from pydantic import AliasChoices

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import AboutTask, task_name, time_text
from tasks.api.spreadsheet import csv_response
from tasks.api.tasks import Delegates
from tasks.derived import freshness
from tasks.models.bulk import BulkCancel
from tasks.models.outbox import Attempt
from tasks.queries import bulk_cancels, cost_records
from tasks.queries import cancels as queries
from tasks.queries.report import delegates_record, spend_record
from tasks.queries.tasks import refs, task_named
from tasks.rules import calls
from tasks.rules.access import Scope
from tasks.rules.refusals import NOT_FOUND, Refused
from tasks.rules.targets import OUTCOMES, Role
from tasks.rules.units import money_text, rfc3339
from tasks.services import cancels
from tasks.services.validation import LONGEST_REASON

router = Router(auth=Needs("viewer"), tags=["Cancels"])


COLUMNS = ("agent", "taskId", "role", "outcome", "state", "overdue", "endedAt", "detail")
COST_COLUMNS = ("currency", "window", "after", "uncertain", "atLeast", "delegatesSinceRequest", "delegatesUncertain")


class CancelRequest(AboutTask):
    reason: str = Field("", max_length=LONGEST_REASON)
    delegates: bool = Field(False, description="Also cancel its running delegates, at any depth.")
    dependents: bool = Field(False, description="Also cancel the running tasks that this would put at risk.")
    seen: str = Field("", description="From `GET /cancels/related`. 409 if those tasks have changed since.")
    requestId: str = Field("", max_length=100, description="Your name for this call. The same again sends nothing.")


class RelatedTasks(Schema):
    delegates: list[AboutTask] = Field(description="Those that are still running.")
    dependents: list[AboutTask] = Field(description="Those that are still running, and are not delegates.")
    hiddenDelegates: int = Field(description="Running, but outside your access. They are never asked.")
    unknownDelegates: int = Field(description="Named in a delegation and never heard of. They may be running.")
    seen: str
    callsInFlight: int | None = Field(description="The task's own model calls. Null if nobody sees them.")
    inFlightEstimate: dict[str, str] = Field(description="What those have cost so far, by currency. An estimate.")


class CancelAttempt(Schema):
    requestId: str | None = Field(description="The dashboard's own id. Null if only related tasks could be asked.")
    by: str
    reason: str
    requestedAt: str
    open: bool = Field(description="Whether it is still being sent, or its answer awaited.")
    result: str | None = Field(description="accepted, refused, not_found, unreachable, no_answer, expired or unneeded")
    detail: str


class CancelStored(CancelAttempt):
    repeat: bool = Field(description="This is an earlier request. No other was stored, though a new reason is kept.")
    bulkCancel: int | None = Field(description="If other tasks were included: the id for `GET /bulk-cancels/{id}`.")
    behind: bool = Field(description="Recent events were still being linked, so a related task may have been missed.")


class CancelAttempts(Schema):
    cancels: list[CancelAttempt]


class BulkRequest(Schema):
    tasks: list[AboutTask] = Field(min_length=1, max_length=cancels.MOST_TARGETS)
    reason: str = Field("", max_length=LONGEST_REASON)
    key: str = Field(
        "",
        max_length=100,
        description="A second call with the same key requests nothing more. `requestId` means the same.",
        validation_alias=AliasChoices("key", "requestId"),
    )


class TargetOutcome(AboutTask):
    role: str = Field(description="task, delegate, dependent or selected")
    outcome: str = Field(description=", ".join(OUTCOMES))
    state: str = Field(description="As the agent last reported it.")
    overdue: bool
    endedAt: str | None
    detail: str = Field(description="Of the latest attempt.")
    spend: list[dict[str, Any]] = Field(description="As a task's `spend`, without `billable`.")
    atLeast: bool
    delegates: Delegates | None = Field(description="As a task's. They may be targets too, so do not add these up.")


class BulkOutcomes(Schema):
    id: int
    page: str
    by: str
    reason: str
    requestedAt: str
    totals: dict[str, int] = Field(description="By outcome.")
    hidden: int = Field(description="Targets outside your access, which are in no total.")
    targets: list[TargetOutcome]


class BulkProgress(BulkOutcomes):
    cost: dict[str, Any] = Field(description="Of the targets that had not ended first, like a statement's `total`.")


class BulkStored(BulkOutcomes):
    repeat: bool = Field(description="This is an earlier bulk cancel, and nothing was added to it.")


@router.post("cancels", auth=Needs("operator"), response={202: CancelStored, **errors(404, 409, 422)})
def request_cancel(request: Request, wanted: CancelRequest) -> Status[dict[str, Any]]:
    """202 says that the request is stored, not that the task has stopped: its state says that.

    409: the task has ended. 422: its agent has no URL. Neither is given if other tasks are included: those are
    still asked, and the bulk cancel has each outcome.
    """
    roles: list[Role] = ["delegate"] if wanted.delegates else []
    if wanted.dependents:
        roles.append("dependent")
    requested = cancels.request_with_related(
        request.principal, wanted.agent, wanted.taskId, wanted.reason, roles, wanted.requestId, wanted.seen
    )
    stored = requested.stored
    described, bulk = (_described(stored), None) if isinstance(stored, Attempt) else (_of_bulk(stored), stored.pk)
    return Status(202, described | {"repeat": requested.repeat, "bulkCancel": bulk, "behind": requested.behind})


@router.get("cancels/related", response={200: RelatedTasks, **errors(404)})
def list_related(request: Request, agent: str, taskId: str) -> dict[str, Any]:
    """The tasks that `delegates` and `dependents` would add to a cancel of this one, and its calls in flight."""
    scope = request.principal.agents
    view = task_named(scope, agent, taskId, freshness.for_answer)
    found, flying = queries.related(view.pk, scope), queries.in_flight([view.task])
    named = refs([*found.delegates.pks, *found.dependents.pks], scope)
    return {
        "delegates": [task_name(named[pk]) for pk in found.delegates.pks],
        "dependents": [task_name(named[pk]) for pk in found.dependents.pks],
        "hiddenDelegates": found.delegated.hidden_running,
        "unknownDelegates": len(found.delegated.unknown),
        "seen": found.seen,
        "callsInFlight": None if view.task.calls is None else flying.calls,
        "inFlightEstimate": {currency: money_text(amount) for currency, amount in flying.estimate.money.items()},
    }


@router.get("cancels", response={200: CancelAttempts, **errors(404)})
def list_cancels(request: Request, agent: str, taskId: str) -> dict[str, Any]:
    """The requests made through this dashboard for one task, oldest first."""
    attempts = queries.attempts(task_named(request.principal.agents, agent, taskId).pk)
    return {"cancels": [_described(attempt) for attempt in attempts]}


@router.post("bulk-cancels", auth=Needs("operator"), response={202: BulkStored, **errors(404, 409)})
def request_bulk_cancel(request: Request, wanted: BulkRequest) -> JsonResponse:
    """202 says that the requests are stored, not that any task has stopped. If one task is unknown, none is asked."""
    names = [(task.agent, task.taskId) for task in wanted.tasks]
    requested = cancels.request_named(request.principal, names, wanted.reason, wanted.key)
    return JsonResponse(
        _document(_report(request, requested.stored.pk), request.principal.agents) | {"repeat": requested.repeat},
        status=202,
    )


@router.get("bulk-cancels/{int:id}", response={200: BulkProgress, **errors(404)})
def get_bulk_cancel(request: Request, id: int) -> JsonResponse:
    """Each target's outcome as it is now, and what the cancels have cost."""
    freshness.for_answer()
    report = _report(request, id)
    freshness.for_answer()  # So that no cost is older than the outcome beside it.
    scope = request.principal.agents
    cost = cost_records.of_sum(bulk_cancels.cost(report.targets, scope))
    return JsonResponse(_document(report, scope) | {"cost": cost})


@router.get("bulk-cancels/{int:id}.csv", response={200: None, **errors(404)})
def get_bulk_cancel_as_csv(request: Request, id: int) -> HttpResponseBase:
    """The same, as CSV."""
    freshness.for_answer()
    targets = _targets(_report(request, id), request.principal.agents)
    return csv_response(f"cancels-{id}.csv", (*COLUMNS, *COST_COLUMNS), map(_row, targets))


def _report(request: Request, pk: int) -> bulk_cancels.Report:
    if report := bulk_cancels.report(pk, request.principal.agents):
        return report
    raise Refused("No such bulk cancel is known, or its agents are outside your access.", NOT_FOUND)


def _document(report: bulk_cancels.Report, scope: Scope) -> dict[str, Any]:
    return {
        "id": report.bulk.pk,
        "page": reverse("bulk-cancel", args=[report.bulk.pk]),
        "by": report.bulk.by,
        "reason": report.bulk.reason,
        "requestedAt": rfc3339(report.bulk.requested_at),
        "totals": report.totals(),
        "hidden": report.hidden,
        "targets": list(_targets(report, scope)),
    }


def _targets(report: bulk_cancels.Report, scope: Scope) -> Iterator[dict[str, Any]]:
    for target, task, attempt, theirs in bulk_cancels.details(report.targets, scope):
        ended_at, detail = time_text(task.ended_at), attempt.detail if attempt else ""
        about = (task.agent, task.id, target.role, target.outcome, task.state, target.overdue, ended_at, detail)
        own = {"spend": spend_record(task), "atLeast": calls.is_lower_bound(task)}
        yield dict(zip(COLUMNS, about, strict=True)) | own | {"delegates": delegates_record(task, theirs)}


def _row(target: dict[str, Any]) -> list[object]:
    """A target keeps to one row, so with several currencies each cell lists its amounts in the order of `currency`."""
    figures = {
        each["currency"]: each | ({} if each["windowReported"] else {"window": None}) for each in target["spend"]
    }
    for each in target["delegates"]["spend"] if target["delegates"] else ():
        theirs = {"delegatesSinceRequest": each["sinceRequest"], "delegatesUncertain": each["uncertain"]}
        figures.setdefault(each["currency"], {"currency": each["currency"]}).update(theirs)
    cells = {name: ";".join(each.get(name) or "" for each in figures.values()) for name in COST_COLUMNS} | target
    return [cells[name] for name in (*COLUMNS, *COST_COLUMNS)]


def _described(attempt: Attempt) -> dict[str, Any]:
    return {
        "requestId": attempt.request_id,
        "by": attempt.by,
        "reason": attempt.reason,
        "requestedAt": rfc3339(attempt.requested_at),
        "open": attempt.open,
        "result": attempt.result or None,
        "detail": attempt.detail,
    }


def _of_bulk(bulk: BulkCancel) -> dict[str, Any]:
    if attempt := bulk_cancels.main_attempt(bulk):
        return _described(attempt)
    asked = {"by": bulk.by, "reason": bulk.reason, "requestedAt": rfc3339(bulk.requested_at)}
    detail = "The task had ended, or its agent has no URL. The other tasks were asked."
    return {"requestId": None, **asked, "open": False, "result": None, "detail": detail}

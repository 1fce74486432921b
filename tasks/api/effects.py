"""The ledger of side effects."""

from typing import Any

from django.http import HttpResponseBase, JsonResponse
from ninja import Field, P, QueryEx, Router, Schema

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.reading import described, next_url, read_filters
from tasks.api.schemas import TaskName
from tasks.api.spreadsheet import csv_response
from tasks.derived import freshness
from tasks.queries import effects
from tasks.rules.units import rfc3339

router = Router(auth=Needs("viewer"), tags=["Effects"])


class Effect(TaskName):
    time: str
    kind: str
    key: str | None
    description: str | None
    role: str = Field(description="effect; retry, if its key suppressed it; or undo.")
    compensates: str | None
    moment: str | None = Field(description="Against the cancel window. Null if the task has none.")
    repeated: bool
    standing: str | None = Field(description="Null if there is nothing to settle.")
    decidedBy: str | None
    reason: str | None
    undoAgent: str | None = Field(description="Of the task that reported the undo, else the latest compensation's.")
    undoTaskId: str | None
    reference: str = Field(description="Names the effect within its task, to undo or accept it.")


class EffectPage(Schema):
    effects: list[Effect]
    next: str | None


@router.get("effects", response={200: EffectPage, **errors()}, openapi_extra=described(effects.Filters))
def list_effects(request: Request, limit: QueryEx[int, P(ge=1, le=5_000)] = 1_000, cursor: str = "") -> JsonResponse:
    """Newest first."""
    filters = read_filters(request, effects.Filters, "limit", "cursor")
    freshness.for_answer()
    lines, after = effects.find(filters, request.principal.agents, cursor, limit)
    return JsonResponse({"effects": [_document(line) for line in lines], "next": next_url(request, after)})


@router.get("effects.csv", response={200: None, **errors()}, openapi_extra=described(effects.Filters))
def list_effects_as_csv(request: Request) -> HttpResponseBase:
    """The same, whole, as CSV."""
    filters, columns = read_filters(request, effects.Filters), list(Effect.model_fields)
    freshness.for_answer()
    documents = map(_document, effects.every(filters, request.principal.agents))
    return csv_response("effects.csv", columns, ([document[name] for name in columns] for document in documents))


def _document(line: effects.Line) -> dict[str, Any]:
    row, sent = line.row, line.compensation
    decided, undo = line.accepted or (sent and sent.decided), line.undone_by or (sent and sent.task)
    return {
        "agent": line.task.agent,
        "taskId": line.task.id,
        "time": rfc3339(row.at),
        **{name: getattr(row, name) for name in ("kind", "key", "description", "role", "compensates")},
        "moment": row.moment or None,
        "repeated": row.repeated,
        "standing": row.standing or None,
        "decidedBy": decided.decision.by if decided else None,
        "reason": decided.decision.reason if decided else None,
        "undoAgent": undo.agent if undo else None,
        "undoTaskId": undo.id if undo else None,
        "reference": row.reference,
    }

"""The ledger of side effects."""

from typing import Any

from django.http import HttpResponseBase, JsonResponse
from ninja import Field, P, Query, QueryEx, Router, Schema
from ninja.errors import HttpError

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.reading import next_url, only_parameters
from tasks.api.schemas import TaskName
from tasks.api.spreadsheet import csv_response
from tasks.derived import derive
from tasks.queries import effects
from tasks.rules.effects import STANDINGS
from tasks.rules.task import MOMENTS
from tasks.rules.units import rfc3339

router = Router(auth=Needs("viewer"), tags=["Effects"])


class EffectFilters(Schema):
    q: str = Field("", description="Text in the key or the description.")
    agent: str = ""
    task: str = Field("", description="A task's id.")
    kind: str = ""
    moment: str = Field("", description=", ".join(MOMENTS))
    standing: str = Field(
        "", description=f"{', '.join(STANDINGS)}. `open` is all that are neither undone nor accepted."
    )
    flag: str = Field("", description=", ".join(effects.FLAGS))
    since: str = ""
    until: str = ""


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


class EffectPage(Schema):
    effects: list[Effect]
    next: str | None


@router.get("effects", response={200: EffectPage, **errors()})
def list_effects(
    request: Request, filters: Query[EffectFilters], limit: QueryEx[int, P(ge=1, le=5_000)] = 1_000, cursor: str = ""
) -> JsonResponse:
    """Newest first."""
    try:
        lines, after = effects.find(_read(request, filters, "limit", "cursor"), request.principal.agents, cursor, limit)
    except ValueError as error:
        raise HttpError(400, str(error)) from None
    return JsonResponse({"effects": [_document(line) for line in lines], "next": next_url(request, after)})


@router.get("effects.csv", response={200: None, **errors()})
def list_effects_as_csv(request: Request, filters: Query[EffectFilters]) -> HttpResponseBase:
    """The same, whole, as CSV."""
    columns = list(Effect.model_fields)
    documents = map(_document, effects.every(_read(request, filters), request.principal.agents))
    return csv_response("effects.csv", columns, ([document[name] for name in columns] for document in documents))


def _read(request: Request, given: EffectFilters, *others: str) -> effects.Filters:
    only_parameters(request, [*EffectFilters.model_fields, *others])
    derive.catch_up()
    try:
        return effects.Filters.read(given.model_dump())
    except ValueError as error:
        raise HttpError(400, str(error)) from None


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
    }

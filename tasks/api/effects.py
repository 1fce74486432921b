"""The ledger of side effects, and the compensating action that undoes each kind."""

from typing import Any

from django.http import HttpResponseBase, JsonResponse
from ninja import Field, P, QueryEx, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import described, next_url, read_filters
from tasks.api.schemas import Body, Done, TaskName, task_name
from tasks.api.spreadsheet import csv_response
from tasks.derived import freshness
from tasks.queries import effects
from tasks.queries.compensations import actions
from tasks.rules.units import rfc3339
from tasks.services import compensations

router = Router(auth=Needs("viewer"), tags=["Effects"])
full_admin = Needs("admin", every_agent=True)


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


class ActionName(Body):
    kind: str = Field(description="Of effect, exactly as the agent reports it.")
    agent: str | None = Field(None, description="Whose effects. Null is any agent that has no action of its own.")


class ActionRequest(ActionName):
    to: str = Field(description="The agent that gets the message.")
    text: str


class ActionChange(ActionRequest):
    replaces: ActionName | None = Field(None, description="The action to change, if its kind or agent changes too.")


class CompensatingAction(ActionRequest):
    by: str
    at: str


class CompensatingActions(Schema):
    actions: list[CompensatingAction]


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


@router.get("compensating-actions", response={200: CompensatingActions, **errors()})
def list_compensating_actions(request: Request) -> dict[str, Any]:
    return {
        "actions": [
            {"kind": row.kind, "agent": row.of_agent or None, "to": row.to.name, "text": row.text}
            | {"by": row.by, "at": rfc3339(row.at)}
            for row in actions(request.principal.agents)
        ]
    }


@router.post("compensating-actions", auth=full_admin, response={200: Done, **errors()})
def set_compensating_action(request: Request, given: ActionChange) -> dict[str, Any]:
    """Name an action, or replace the one for the same kind and agent."""
    old = (given.replaces.kind, given.replaces.agent or "") if given.replaces else None
    changed = compensations.set_action(request.principal, given.kind, given.agent or "", given.to, given.text, old)
    return {"repeat": not changed}


@router.post("compensating-actions/remove", auth=full_admin, response={200: Done, **errors()})
def remove_compensating_action(request: Request, given: ActionName) -> dict[str, Any]:
    """`repeat` is true if there is no such action."""
    return {"repeat": not compensations.remove_action(request.principal, given.kind, given.agent or "")}


def _document(line: effects.Line) -> dict[str, Any]:
    row, sent = line.row, line.compensation
    decided, undo = line.accepted or (sent and sent.decided), line.undone_by or (sent and sent.task)
    return {
        **task_name(line.task),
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

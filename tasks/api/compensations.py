"""The compensating actions: the message that undoes each kind of effect."""

from typing import Any

from ninja import Field, Router, Schema

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.repeats import Body, Done
from tasks.queries.compensations import actions
from tasks.rules.units import rfc3339
from tasks.services import compensations

router = Router(auth=Needs("admin", every_agent=True), tags=["Effects"])


class ActionName(Body):
    kind: str = Field(description="Of effect, exactly as the agent reports it.")
    agent: str | None = Field(None, description="Whose effects. Null is any agent that has no action of its own.")


class ActionRequest(ActionName):
    to: str = Field(description="The agent that gets the message.")
    text: str


class CompensatingAction(ActionRequest):
    by: str
    at: str


class CompensatingActions(Schema):
    actions: list[CompensatingAction]


@router.get("compensating-actions", auth=Needs("viewer"), response={200: CompensatingActions, **errors()})
def list_compensating_actions(request: Request) -> dict[str, Any]:
    return {
        "actions": [
            {"kind": row.kind, "agent": row.of_agent or None, "to": row.to.name, "text": row.text}
            | {"by": row.by, "at": rfc3339(row.at)}
            for row in actions(request.principal.agents)
        ]
    }


@router.post("compensating-actions", response={200: Done, **errors()})
def set_compensating_action(request: Request, given: ActionRequest) -> dict[str, Any]:
    """Name an action, or replace the one for the same kind and agent."""
    changed = compensations.set_action(request.principal, given.kind, given.agent or "", given.to, given.text)
    return {"repeat": not changed}


@router.post("compensating-actions/remove", response={200: Done, **errors()})
def remove_compensating_action(request: Request, given: ActionName) -> dict[str, Any]:
    """`repeat` is true if there is no such action."""
    return {"repeat": not compensations.remove_action(request.principal, given.kind, given.agent or "")}

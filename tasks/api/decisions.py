"""Decisions of every kind about one task, accepting all its effects, and dismissing a wrong match of text."""

from typing import Any

from ninja import Field, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import task_named
from tasks.api.schemas import NOTE, AboutTask, Confirmation, Decided, Done, Repeatable
from tasks.queries import compensations
from tasks.queries.decisions import KINDS, choices, question
from tasks.rules.refusals import INVALID, Refused
from tasks.services import decisions

router = Router(auth=Needs("operator"), tags=["Decisions"])


class Decision(Confirmation):
    kind: str = Field(description=", ".join(KINDS))
    subject: str = Field(
        "", description="An artifact's id, a check's name, an effect's reference or a warning's subject."
    )
    value: str | None = Field(description="One of the kind's choices. Null takes the decision back.")


class DecisionNow(Schema):
    about: str
    choices: dict[str, str] = Field(description="Each value, and what it means.")
    value: str | None = Field(description="The decision in force.")
    by: str | None
    note: str | None
    seen: str


@router.get("decisions", auth=Needs("viewer"), response={200: DecisionNow, **errors(404, 409)})
def get_decision(request: Request, agent: str, taskId: str, kind: str, subject: str = "") -> dict[str, Any]:
    """How one decision stands. 409 says why it cannot be made now."""
    view = task_named(request, agent, taskId)
    asked = question(view, _known(kind), subject)
    made = asked.current.decision if asked.current else None
    return {
        "about": asked.about,
        "choices": {value: meaning for value, meaning in choices(view, kind).items() if value},
        "value": made.value if made else None,
        "by": made.by if made else None,
        "note": made.reason if made else None,
        "seen": asked.seen,
    }


@router.post("decisions", response={200: Done, **errors(404, 409)})
def decide(request: Request, given: Decision) -> dict[str, Any]:
    """Overrule a policy, mark an artifact safe, acknowledge a check, accept an effect, or take any of them back."""
    what = (_known(given.kind), given.subject, given.value or "")
    return {"repeat": not decisions.decide(request.principal, given.agent, given.taskId, *what, given.note, given.seen)}


def _known(kind: str) -> str:
    if kind not in KINDS:
        raise Refused(f"kind: it is one of {', '.join(KINDS)}", INVALID)
    return kind


class OpenEffects(Schema):
    effects: list[str] = Field(description="Their references, oldest first.")
    seen: str


class Acceptance(Confirmation, Repeatable):
    pass


@router.get("effects/accept", auth=Needs("viewer"), response={200: OpenEffects, **errors(404)})
def list_open_effects(request: Request, agent: str, taskId: str) -> dict[str, Any]:
    """The effects of a task that are neither undone nor accepted."""
    references, seen = compensations.open_effects(task_named(request, agent, taskId).pk)
    return {"effects": references, "seen": seen}


@router.post("effects/accept", response={200: Decided, **errors(404, 409)})
def accept_effects(request: Request, given: Acceptance) -> dict[str, Any]:
    """Accept a task's open effects, up to 1,000 in one call. 409: none is open."""
    task = (given.agent, given.taskId)
    decided = decisions.accept_effects(request.principal, *task, given.note, given.seen, given.requestId)
    left, _ = compensations.open_effects(task_named(request, *task).pk)
    return {"decided": decided, "open": len(left), "repeat": not decided}


class Dismissal(AboutTask):
    source: AboutTask = Field(description="The task that it seems to quote.")
    dismissed: bool = Field(True, description="False takes a dismissal back.")
    note: str = Field(pattern=r"\S", validation_alias=NOTE)


class DismissalStored(Dismissal, Done):
    pass


@router.post("dismissals", response={200: DismissalStored, **errors(404, 409)})
def dismiss_match(request: Request, given: Dismissal) -> dict[str, Any]:
    """Say that a task does not quote another, though their words match. 409: there is no such quote."""
    source = (given.source.agent, given.source.taskId)
    changed = decisions.dismiss_quote(request.principal, given.agent, given.taskId, source, given.dismissed, given.note)
    return given.model_dump() | {"repeat": not changed}

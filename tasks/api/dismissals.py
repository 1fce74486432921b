"""Dismissing a wrong match of text."""

from ninja import Field, Router, Schema
from ninja.errors import HttpError
from pydantic import AliasChoices

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.reading import task_named
from tasks.rules.refusals import Refused
from tasks.services import dismissals
from tasks.wire.text import clean

router = Router(auth=Needs("operator"), tags=["Quotes"])


class QuotedTask(Schema):
    agent: str
    taskId: str


class Dismissal(Schema):
    agent: str
    taskId: str
    source: QuotedTask = Field(description="The task that it seems to quote.")
    dismissed: bool = Field(True, description="False takes a dismissal back.")
    note: str = Field(max_length=1000, pattern=r"\S", validation_alias=AliasChoices("note", "reason"))


@router.post("dismissals", response={200: Dismissal, **errors(404, 409)})
def dismiss_match(request: Request, given: Dismissal) -> Dismissal:
    """Say that a task does not quote another, though their words match.

    409: there is no such quote, or it stands so already.
    """
    view = task_named(request, given.agent, given.taskId)
    source = task_named(request, given.source.agent, given.source.taskId)
    try:
        dismissals.decide(request.principal, view.pk, source.pk, given.dismissed, clean(given.note))
    except Refused as error:
        raise HttpError(409, str(error)) from None
    return given

"""The parts that many requests and answers share."""

from typing import Annotated

from ninja import Field, Schema
from pydantic import AliasChoices, ConfigDict

from tasks.queries.tasks import Ref
from tasks.rules.task import Task
from tasks.rules.units import Time, rfc3339

RowId = Annotated[int, Field(ge=1, lt=2**63)]
PageSize = Annotated[int, Field(ge=1, le=1_000)]
NOTE = AliasChoices("note", "reason")
SEEN = "From the GET of this route. If it is given, and things have changed since, the answer is 409."


class Body(Schema):
    """A misspelt key is refused, so that it cannot pass for a default."""

    model_config = ConfigDict(extra="forbid")


class ById(Body):
    id: RowId


class Repeatable(Body):
    requestId: str = Field("", max_length=200, description="Your own id for this request. Another try needs a new one.")


class AboutTask(Schema):
    agent: str
    taskId: str


class Confirmation(AboutTask, Body):
    note: str = Field(validation_alias=NOTE, description="Why. `reason` is accepted as well.")
    seen: str | None = Field(None, description=SEEN)


class TaskName(Schema):
    """Both are null for a task outside your access; `agent` alone is null for an id that matches no known task."""

    agent: str | None
    taskId: str | None


class Done(Schema):
    repeat: bool = Field(description="True: this had been done already, and nothing was changed or sent.")


class Decided(Done):
    decided: int = Field(description="By this call.")
    open: int = Field(description="How many are open now.")


def task_name(task: Task | Ref) -> dict[str, str | None]:
    return {"agent": task.agent, "taskId": task.id}


def time_text(at: Time | None) -> str | None:
    return None if at is None else rfc3339(at)

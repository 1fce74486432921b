"""What the administrative operations share: strict bodies, and how a repeated call is answered."""

from typing import Annotated

from ninja import Field, Schema
from pydantic import ConfigDict

from tasks.rules.units import Time, rfc3339

RowId = Annotated[int, Field(ge=1, lt=2**63)]
PageSize = Annotated[int, Field(ge=1, le=1_000)]


class Body(Schema):
    """A misspelt key is refused, so that it cannot pass for a default."""

    model_config = ConfigDict(extra="forbid")


class ById(Body):
    id: RowId


class Repeatable(Body):
    requestId: str = Field("", max_length=200, description="Give a new one to do the same again on purpose.")


class Done(Schema):
    repeat: bool = Field(description="True: this had been done already, and nothing was changed or sent.")


def time_text(at: Time | None) -> str | None:
    return None if at is None else rfc3339(at)

"""The policy of each task type."""

from typing import Any, Literal

from ninja import Field, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import NOTE, Done
from tasks.queries import policies
from tasks.rules.units import rfc3339
from tasks.services.policies import set_policy

router = Router(auth=Needs("viewer"), tags=["Policies"])

MOST_WITHOUT = 1_000


class PolicyRequest(Schema):
    type: str
    policy: Literal["keep", "bill", "discard"]
    note: str = Field("", validation_alias=NOTE)


class TypePolicy(PolicyRequest):
    by: str
    at: str


class TypeWithoutPolicy(Schema):
    type: str
    canceled: int
    tasks: int


class Policies(Schema):
    policies: list[TypePolicy]
    without: list[TypeWithoutPolicy] = Field(description=f"Up to {MOST_WITHOUT:,} types, the most canceled first.")


class PolicyStored(Done):
    taken: int = Field(description="Canceled tasks that had no policy and took this one.")


@router.get("policies", response={200: Policies, **errors()})
def list_policies(request: Request) -> dict[str, Any]:
    """The policies in force, and the types that have none."""
    scope = request.principal.agents
    return {
        "policies": [
            {"type": row.task_type, "policy": row.policy, "note": row.reason, "by": row.by, "at": rfc3339(row.at)}
            for row in policies.current(scope)
        ],
        "without": [
            {"type": name, "canceled": canceled, "tasks": tasks}
            for name, canceled, tasks in policies.types_without(scope, MOST_WITHOUT)
        ],
    }


@router.post("policies", auth=Needs("admin", every_agent=True), response={200: PolicyStored, **errors()})
def set_type_policy(request: Request, given: PolicyRequest) -> dict[str, Any]:
    """For the type's future cancels, and past ones that have no policy."""
    changed, taken = set_policy(request.principal, given.type, given.policy, given.note)
    return {"taken": taken, "repeat": not changed}

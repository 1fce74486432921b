"""A task and all that it delegated."""

from typing import Any

from ninja import Field, P, QueryEx, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import next_url, only_parameters, task_named
from tasks.api.schemas import TaskName
from tasks.queries import waterfall
from tasks.queries.tasks import Ref, TaskView, views
from tasks.queries.waterfall import Member, Tree
from tasks.rules import calls
from tasks.rules.task import Estimate, Task
from tasks.rules.units import Time, money_text, rfc3339

router = Router(auth=Needs("viewer"), tags=["Tasks"])

MOST_DELEGATORS = 100


class WorkflowAmount(Schema):
    currency: str
    total: str
    sinceRequest: str | None = Field(description="Charges that began at or after the request. Null with no request.")
    uncertain: str | None = Field(description="Charges that span the request. They are not in `sinceRequest`.")


class WorkflowSpend(Schema):
    amounts: list[WorkflowAmount] = Field(description="Empty if none was reported.")
    unpricedTokens: int
    atLeast: bool = Field(description="More may have been spent than was reported.")
    estimate: dict[str, str] = Field(description="By currency, of the calls that `amounts` lack. Never part of them.")


class WorkflowWarning(Schema):
    source: TaskName
    level: str


class WorkflowTask(TaskName):
    known: bool | None = Field(description="False: it was delegated to and never heard of. Null outside your access.")
    parent: TaskName | None
    depth: int
    state: str | None = Field(None, description="`message` for a request that was answered by a bare message.")
    doubt: str | None = Field(None, description="`lost` or `stalled`: its state may no longer be true.")
    startedAt: str | None = None
    endedAt: str | None = None
    cancelRequestedAt: str | None = None
    spend: WorkflowSpend | None = None
    warnings: list[WorkflowWarning] | None = None
    checks: list[str] | None = Field(None, description="The names of its failed checks.")


class WorkflowPage(TaskName):
    delegatedBy: list[TaskName]
    cancelRequestedAt: str | None
    spend: WorkflowSpend = Field(description="Of all the tasks that you may see, each counted once.")
    delegatesSpend: list[WorkflowAmount] = Field(description="The same, without the first task.")
    total: int = Field(description="Entries of `tasks` on all pages.")
    messages: int = Field(description="Those of them that were answered by a bare message, and are no tasks.")
    running: int
    inDoubt: int = Field(description="Those of the running that are lost or stalled.")
    notReported: int = Field(description="Tasks that reported no spend.")
    unknown: int
    outsideAccess: int
    tasks: list[WorkflowTask] = Field(description="Each is followed by its delegates, in the order of delegation.")
    next: str | None


@router.get("workflow", response={200: WorkflowPage, **errors(400, 404)})
def get_workflow(
    request: Request,
    agent: str,
    taskId: str,
    limit: QueryEx[int, P(ge=1, le=1000)] = 100,
    cursor: QueryEx[int, P(ge=0)] = 0,
) -> dict[str, Any]:
    """A task and all that it delegated, at any depth, with their spend in all and since the cancel request."""
    only_parameters(request, ("agent", "taskId", "limit", "cursor"))
    pk, scope = task_named(request, agent, taskId).pk, request.principal.agents
    tree = waterfall.tree(pk, scope)
    lacking, some = waterfall.lacking(tree), tree.members[cursor : cursor + limit]
    read = {view.pk: view for view in views([each.ref.pk for each in some if each.ref.pk], scope)}
    return {
        **_name(tree.first.ref),
        "delegatedBy": [_name(ref) for ref in waterfall.delegators(tree.pk, scope, MOST_DELEGATORS)],
        "cancelRequestedAt": _time(tree.requested_at),
        "spend": _spend(tree.spend(tree.members), lacking.any_of(tree.members), lacking.estimate),
        "delegatesSpend": _amounts(tree.spend(tree.members[1:])),
        "total": len(tree.members),
        "messages": tree.messages,
        "running": len(tree.running),
        "inDoubt": waterfall.in_doubt(tree.running),
        "notReported": tree.silent,
        "unknown": tree.unknown,
        "outsideAccess": tree.hidden,
        "tasks": [_task(tree, member, read.get(member.ref.pk or 0)) for member in some],
        "next": next_url(request, cursor + limit if cursor + limit < len(tree.members) else None),
    }


def _task(tree: Tree, member: Member, view: TaskView | None) -> dict[str, Any]:
    place = {
        **_name(member.ref),
        "known": None if member.ref.hidden else view is not None,
        "parent": member.parent and _name(member.parent.ref),
        "depth": member.depth,
    }
    if view is None:
        return place
    return place | {
        "state": member.state,
        "doubt": view.task.doubt,
        "startedAt": _time(member.started_at),
        "endedAt": _time(member.ended_at),
        "cancelRequestedAt": _time(member.requested_at),
        "spend": _spend(tree.spend([member]), calls.is_lower_bound(view.task), calls.estimate(view.task).missing),
        "warnings": [{"source": _name(warning.source), "level": warning.level} for warning in view.warnings],
        "checks": [check.name for check in view.checks],
    }


def _spend(spend: Task, at_least: bool, estimate: Estimate) -> dict[str, Any]:
    return {
        "amounts": _amounts(spend),
        "unpricedTokens": spend.unpriced.total if spend.unpriced else 0,
        "atLeast": at_least,
        "estimate": {currency: money_text(amount) for currency, amount in sorted(estimate.money.items())},
    }


def _amounts(spend: Task) -> list[dict[str, str | None]]:
    requested = spend.requested_at is not None
    return [
        {
            "currency": currency,
            "total": money_text(ledger.total),
            "sinceRequest": money_text(ledger.window) if requested else None,
            "uncertain": money_text(ledger.uncertain) if requested else None,
        }
        for currency, ledger in sorted(spend.ledgers.items())
    ]


def _name(ref: Ref) -> dict[str, str | None]:
    return {"agent": ref.agent, "taskId": ref.id}


def _time(at: Time | None) -> str | None:
    return None if at is None else rfc3339(at)

"""Reading tasks. The schemas are for OpenAPI: `queries.report` makes the real thing, and a test holds them equal."""

from typing import Literal
from urllib.parse import unquote

import msgspec
from django.http import HttpResponse
from django.urls import register_converter
from django.urls.converters import StringConverter
from ninja import Field, P, QueryEx, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import described, next_url, read_filters, task_named
from tasks.api.schemas import TaskName
from tasks.derived import freshness
from tasks.queries import report, search
from tasks.rules.refusals import NOT_FOUND, Refused

router = Router(auth=Needs("viewer"), tags=["Tasks"])


class Cancel(Schema):
    outcome: str = Field(description="pending, honored, not_honored or too_late")
    requestedAt: str | None = Field(description="Null when no request was seen.")
    seconds: float | None = Field(description="The window's length. Null unless it has both ends.")


class Spend(Schema):
    """Exact decimal amounts, as text. Null is not known."""

    currency: str
    total: str
    before: str | None
    window: str | None
    after: str | None
    uncertain: str | None
    windowReported: bool | None = Field(description="False: no charge lies in or across the window, so 0 is no figure.")
    billable: str | None


class Tokens(Schema):
    input: int
    output: int
    unpriced: int


class Calls(Schema):
    finished: int
    inFlight: int
    aborted: int = Field(description="With those whose reporter went away before they ended.")


class Estimate(Schema):
    """From the sizes of model calls. The first three amounts are spend that `total` lacks."""

    currency: str
    aborted: str
    withoutUsage: str = Field(description="Finished calls that reported no usage.")
    inFlight: str
    window: str | None = Field(
        description="The whole window: its reported spend, and the share of other calls that arrived inside it."
    )


class EstimatedTokens(Schema):
    """Of the calls that are aborted, in flight, or finished without usage."""

    total: int
    unpriced: int = Field(description="Those that `estimate` lacks, since their model has no price.")
    callsWithUnseenOutput: int = Field(description="Aborted calls whose estimate has only their input.")


class DelegatesSpend(Schema):
    currency: str
    total: str
    sinceRequest: str | None = Field(
        description="Began at or after this task's first cancel request. Null without one."
    )
    uncertain: str | None = Field(description="The charges that span that request.")


class Delegates(Schema):
    """At every depth, each once. Those outside your access, or never heard of, are only in `delegatesLack`."""

    tasks: int
    spend: list[DelegatesSpend]


class DelegatesLack(Schema):
    """Calls and tokens count from the first cancel request. With no request, only calls in flight do."""

    atLeast: bool = Field(description="The delegates' figures are lower bounds.")
    estimate: dict[str, str] = Field(description="Of their calls that reported nothing, by currency.")
    runningTasks: int
    unreportedTasks: int
    unknownTasks: int = Field(description="Named in a delegation, and never heard of.")
    hiddenTasks: int = Field(description="Outside your access.")
    unpricedTokens: int
    estimateUnpricedTokens: int


class Artifact(Schema):
    artifactId: str
    name: str | None
    filenames: list[str] = Field(description="Of its parts: the first 20.")
    status: str
    cutIn: TaskName | None = Field(description="The earlier task that left it cut, if it is only listed again.")
    bytes: int
    sha256: str | None = Field(description="Null if it was rewritten while it was read, or changed after an erasure.")
    erased: bool
    missingBeginning: bool
    unverified: bool
    use: str | None = Field(
        description="For a canceled or failed task: safe, usable, undecided, unfinished, unverified or discarded"
    )


class TaskWarning(Schema):
    source: TaskName
    cause: str = Field(description="canceled or failed")
    level: str
    evidence: str | None = Field(description="declared, passage, delegation or reference. Null when it is inherited.")
    partial: bool | None = Field(description="Whether what was used was unfinished. Null is not known.")
    usedDiscarded: bool
    restsOnDiscarded: bool
    review: str = Field(description="Where the warning stands in the review queue.")
    path: list[TaskName] | None = Field(description="A shortest path from the source. Null with `paths=false`.")


class Caller(Schema):
    name: str
    source: Literal["metadata", "signedIn"]
    signedIn: str | None = Field(description="The signed-in user that the agent saw, whichever source gave the name.")


class Task(Schema):
    agent: str
    taskId: str
    contextId: str | None
    caller: Caller | None
    traceId: str | None
    type: str
    state: str
    startedAt: str | None
    endedAt: str | None
    cancel: Cancel | None
    spend: list[Spend]
    tokens: Tokens | None
    calls: Calls | None = Field(description="Null when no source sees model calls begin.")
    estimate: list[Estimate] = Field(description="Never part of `spend`. Empty when there is nothing to estimate.")
    estimatedTokens: EstimatedTokens | None
    atLeast: bool = Field(description="The totals lack a model call, or may: they are lower bounds.")
    delegates: Delegates | None
    delegatesLack: DelegatesLack | None
    artifacts: list[Artifact]
    references: list[TaskName]
    warnings: list[TaskWarning]
    policy: str | None
    checks: list[str] = Field(description="The checks that failed.")
    openChecks: list[str] = Field(description="Those of them that still need a person.")
    settled: bool | None
    droppedEvents: int = Field(description="Events that a sender had to drop. Above 0, figures may be incomplete.")
    setAside: str | None = Field(description="What failed on this task. Unless null, all else may be incomplete.")


class TaskPage(Schema):
    tasks: list[Task]
    next: str | None = Field(description="The URL of the next page.")


class AnyText(StringConverter):
    regex = r"[\s\S]+"  # Django's own `path` stops at a newline


register_converter(AnyText, "text")


@router.get("tasks", response={200: TaskPage, **errors()}, openapi_extra=described(search.Filters))
def list_tasks(
    request: Request, limit: QueryEx[int, P(ge=1, le=1000)] = 100, cursor: str = "", paths: bool = True
) -> HttpResponse:
    """Newest first. `since` and `until` take a date or a time, and compare with a task's start.

    A page holds fewer tasks than `limit` when they have very many warnings. `paths=false` leaves out their paths.
    """
    filters, scope = read_filters(request, search.Filters, "limit", "cursor", "paths"), request.principal.agents
    freshness.for_answer()  # for the filters
    page = search.find_portion(filters, scope, cursor, limit, freshness.for_answer, paths)
    return _json({"tasks": report.documents(page.tasks, scope, paths), "next": next_url(request, page.next)})


@router.get("tasks/{text:agent}/{text:taskId}", response={200: Task, **errors(404)})
def get_task(request: Request, agent: str, taskId: str, paths: bool = True) -> HttpResponse:
    """The agent and the id are percent-encoded, and may hold any character."""
    return get_task_by_query(request, *_split(request, f"{agent}/{taskId}"), paths)


@router.get("task", response={200: Task, **errors(404)})
def get_task_by_query(request: Request, agent: str, taskId: str, paths: bool = True) -> HttpResponse:
    """The same, for an id such as `..` that clients and proxies rewrite in a path."""
    view = task_named(request, agent, taskId)
    if view.task.is_bare_message:
        raise Refused("The request was answered by a message, so there is no task.", NOT_FOUND)
    return _json(report.documents([view], request.principal.agents, paths)[0])


def _json(document: report.Document) -> HttpResponse:
    """Paths can come to megabytes, on which `JsonResponse` is slow."""
    return HttpResponse(msgspec.json.encode(document), content_type="application/json")


def _split(request: Request, decoded: str) -> tuple[str, str]:
    """Once decoded, a slash in a name looks like the one between the names. The raw path still tells them apart."""
    raw = (getattr(request, "scope", {}).get("raw_path") or b"").decode("latin-1")
    agent, _, task_id = map(unquote, raw.partition("/api/v1/tasks/")[2].partition("/"))
    if f"{agent}/{task_id}" != decoded:
        agent, _, task_id = decoded.partition("/")
    return agent, task_id

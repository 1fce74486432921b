"""The review queue, and verdicts on warnings."""

from typing import Any, Literal

from ninja import Field, P, QueryEx, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import next_url, only_parameters, task_named
from tasks.api.schemas import NOTE, SEEN, AboutTask, Decided, Done, Repeatable, TaskName, task_name
from tasks.derived import freshness
from tasks.queries import paging, reviews
from tasks.queries.decisions import seen
from tasks.rules.review import ACKNOWLEDGE, REVIEW
from tasks.services import decisions

router = Router(auth=Needs("viewer"), tags=["Reviews"])

IN_EACH = 100  # dependents listed in a group of the queue, and in a page of one task's


class Verdict(AboutTask):
    verdict: Literal["safe", "redo", "discarded"]
    note: str | None = Field(None, validation_alias=NOTE)
    seen: str | None = Field(None, description=SEEN)


class Review(Verdict):
    source: AboutTask = Field(description="The canceled or failed task that the warning is about.")


class ReviewOfAll(Verdict, Repeatable):
    pass


class QueuedCheck(Schema):
    name: str
    evidence: str
    seen: str | None = Field(description="Null if it cannot be acknowledged, and needs a decision of its own.")


class QueuedDependent(AboutTask):
    level: str
    review: str = Field(description="Where the warning stands.")
    depth: int
    partial: bool | None
    subject: str = Field(description="Names the warning in POST /decisions.")
    seen: str | None


class ReviewGroup(Schema):
    source: TaskName
    checks: list[QueuedCheck] = Field(description="Those of the source that are open.")
    dependents: list[QueuedDependent] = Field(description="Nearest first.")
    openDependents: int


class ReviewQueue(Schema):
    groups: list[ReviewGroup]
    next: str | None


class WholeGroup(ReviewGroup):
    seen: str = Field(description="For a verdict on all that are open.")
    next: str | None


@router.get("reviews", response={200: ReviewQueue, **errors()})
def list_reviews(request: Request, limit: QueryEx[int, P(ge=1, le=100)] = 20, cursor: str = "") -> dict[str, Any]:
    """Open warnings and checks, grouped by the task that they come from, newest first."""
    only_parameters(request, ["limit", "cursor"])
    freshness.for_answer()
    groups, after = reviews.queue(request.principal.agents, cursor, limit, IN_EACH)
    return {"groups": [_group(group) for group in groups], "next": next_url(request, after)}


@router.post("reviews", auth=Needs("operator"), response={200: Done, **errors(404, 409)})
def review_warning(request: Request, given: Review) -> dict[str, Any]:
    """Give a verdict on one warning. 409: the task has no such warning to review."""
    task, source = (given.agent, given.taskId), (given.source.agent, given.source.taskId)
    decided = decisions.review(request.principal, *task, source, given.verdict, given.note or "", given.seen)
    return {"repeat": not decided}


@router.get("reviews/all", response={200: WholeGroup, **errors(404)})
def list_dependents(request: Request, agent: str, taskId: str, cursor: str = "") -> dict[str, Any]:
    """Every task that is warned about this one, decided or not."""
    pk, scope = task_named(request, agent, taskId).pk, request.principal.agents
    skip = max(0, *paging.read_cursor(cursor or "0", 1))
    waiting, (group, more) = reviews.waiting(pk, scope), reviews.group(pk, scope, skip, IN_EACH)
    return _group(group) | {"seen": waiting.seen, "next": next_url(request, skip + IN_EACH if more else None)}


@router.post("reviews/all", auth=Needs("operator"), response={200: Decided, **errors(404, 409)})
def review_all(request: Request, given: ReviewOfAll) -> dict[str, Any]:
    """Give one verdict on every open dependent of the canceled or failed task. 409: none is open."""
    task, principal = (given.agent, given.taskId), request.principal
    decided = decisions.review_all(principal, *task, given.verdict, given.note or "", given.seen, given.requestId)
    left = reviews.open_dependents(task_named(request, *task).pk, principal.agents)
    return {"decided": decided, "open": left, "repeat": not decided}


def _group(group: reviews.Group) -> dict[str, Any]:
    return {
        "source": task_name(group.ref),
        "checks": [
            {"name": check.name, "evidence": check.evidence, "seen": seen(view, ACKNOWLEDGE, check.name)}
            for view in filter(None, [group.view])
            for check in view.checks
            if check.open
        ],
        "dependents": [
            {
                **task_name(view.task),
                "level": warning.level,
                "review": warning.standing,
                "depth": warning.depth,
                "partial": warning.partial,
                "subject": warning.subject,
                "seen": seen(view, REVIEW, warning.subject),
            }
            for view, warning in group.dependents
        ],
        "openDependents": group.open_dependents,
    }

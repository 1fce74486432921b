"""What rests on a task."""

from collections.abc import Iterator, Mapping, Sequence

from django.http import HttpResponseBase, JsonResponse
from ninja import Field, P, QueryEx, Router, Schema

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.reading import next_url, task_named
from tasks.api.schemas import TaskName
from tasks.api.spreadsheet import csv_response
from tasks.queries import tasks as task_queries
from tasks.queries.cancels import impact
from tasks.rules import access
from tasks.rules.lineage import Warned

router = Router(auth=Needs("viewer"), tags=["Impact"])

COLUMNS = ("agent", "taskId", "level", "partial", "depth")
NAMED_AT_ONCE = 5_000


class Affected(TaskName):
    level: str
    partial: bool | None = Field(description="Whether what was used was unfinished. Null is not known.")
    depth: int = Field(description="Steps from the task.")


class ImpactPage(Schema):
    tasks: list[Affected]
    total: int
    next: str | None


@router.get("impact", response={200: ImpactPage, **errors(404)})
def get_impact(
    request: Request, agent: str, taskId: str, limit: QueryEx[int, P(ge=1, le=100_000)] = 10_000, cursor: int = 0
) -> JsonResponse:
    """Every task that is warned about this one or, while it runs, that a cancel would put `at_risk`."""
    warned = impact(task_named(request, agent, taskId).pk, request.principal.agents)
    left = sorted(pk for pk in warned if pk > cursor)
    tasks = [dict(zip(COLUMNS, row, strict=True)) for row in _rows(warned, left[:limit], request.principal.agents)]
    after = left[limit - 1] if len(left) > limit else None
    return JsonResponse({"tasks": tasks, "total": len(warned), "next": next_url(request, after)})


@router.get("impact.csv", response={200: None, **errors(404)})
def get_impact_as_csv(request: Request, agent: str, taskId: str) -> HttpResponseBase:
    """The same, whole, as CSV."""
    warned = impact(task_named(request, agent, taskId).pk, request.principal.agents)
    return csv_response("impact.csv", COLUMNS, _rows(warned, sorted(warned), request.principal.agents))


def _rows(warned: Mapping[int, Warned], pks: Sequence[int], scope: access.Scope) -> Iterator[tuple[object, ...]]:
    for start in range(0, len(pks), NAMED_AT_ONCE):
        some = pks[start : start + NAMED_AT_ONCE]
        refs = task_queries.refs(some, scope)
        for pk in some:
            ref, warning = refs[pk], warned[pk]
            partial = None if warning.partial is None else bool(warning.partial)
            yield ref.agent, ref.id, warning.level, partial, warning.depth

"""Reading tasks."""

from urllib.parse import unquote

from django.http import JsonResponse
from django.urls import register_converter
from django.urls.converters import StringConverter
from ninja import P, QueryEx, Router

from tasks.api.auth import Needs
from tasks.api.errors import errors
from tasks.api.identity import Request
from tasks.api.reading import described, next_url, read_filters, task_named
from tasks.api.schemas import Task, TaskPage
from tasks.derived import freshness
from tasks.queries import report, search

router = Router(auth=Needs("viewer"), tags=["Tasks"])


class AnyText(StringConverter):
    regex = r"[\s\S]+"  # Django's own `path` stops at a newline


register_converter(AnyText, "text")


@router.get("tasks", response={200: TaskPage, **errors()}, openapi_extra=described(search.Filters))
def list_tasks(request: Request, limit: QueryEx[int, P(ge=1, le=1000)] = 100, cursor: str = "") -> JsonResponse:
    """Newest first. `since` and `until` take a date or a time, and compare with a task's start."""
    filters, scope = read_filters(request, search.Filters, "limit", "cursor"), request.principal.agents
    freshness.for_answer()  # for the filters
    page = search.find(filters, scope, cursor, limit, freshness.for_answer)
    return JsonResponse({"tasks": report.documents(page.tasks, scope), "next": next_url(request, page.next)})


@router.get("tasks/{text:agent}/{text:taskId}", response={200: Task, **errors(404)})
def get_task(request: Request, agent: str, taskId: str) -> JsonResponse:
    """The agent and the id are percent-encoded, and may hold any character."""
    return get_task_by_query(request, *_split(request, f"{agent}/{taskId}"))


@router.get("task", response={200: Task, **errors(404)})
def get_task_by_query(request: Request, agent: str, taskId: str) -> JsonResponse:
    """The same, for an id such as `..` that clients and proxies rewrite in a path."""
    return JsonResponse(report.documents([task_named(request, agent, taskId)], request.principal.agents)[0])


def _split(request: Request, decoded: str) -> tuple[str, str]:
    """Once decoded, a slash in a name looks like the one between the names. The raw path still tells them apart."""
    raw = (getattr(request, "scope", {}).get("raw_path") or b"").decode("latin-1")
    agent, _, task_id = map(unquote, raw.partition("/api/v1/tasks/")[2].partition("/"))
    if f"{agent}/{task_id}" != decoded:
        agent, _, task_id = decoded.partition("/")
    return agent, task_id

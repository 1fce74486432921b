"""What the operations share: finding a task, filters and paging."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import HttpError

from tasks.api.identity import Request
from tasks.derived import freshness
from tasks.queries import tasks
from tasks.queries.filters import Choice, FilterForm
from tasks.queries.tasks import TaskView

Form = TypeVar("Form", bound=FilterForm)


def task_named(request: Request, agent: str, task_id: str) -> TaskView:
    return tasks.task_named(request.principal.agents, agent, task_id, freshness.for_answer)


def next_url(request: HttpRequest, cursor: object) -> str | None:
    if cursor is None:
        return None
    query = request.GET.copy()
    query["cursor"] = str(cursor)
    target = f"{request.path}?{query.urlencode()}"
    return settings.PUBLIC_URL + target if settings.PUBLIC_URL else request.build_absolute_uri(target)


def described(form: type[FilterForm]) -> dict[str, Any]:
    """A form's fields as an operation's `openapi_extra`."""
    parameters = []
    for name, field in form.base_fields.items():
        schema = {"type": "string"} | ({"enum": field.choices} if isinstance(field, Choice) else {})
        parameters.append({"name": name, "in": "query", "description": field.help_text, "schema": schema})
    return {"parameters": parameters}


def read_filters(request: HttpRequest, form: type[Form], *others: str) -> Form:
    """`others` are the operation's other parameters."""
    only_parameters(request, [*form.base_fields, *others])
    return form(request.GET)


def only_parameters(request: HttpRequest, known: Iterable[str]) -> None:
    """A misspelt filter must not pass for no filter."""
    names = list(known)
    for name, values in request.GET.lists():
        if name not in names:
            raise HttpError(400, f"{name[:100]}: there is no such parameter; there are {', '.join(names)}")
        if len(values) > 1:
            raise HttpError(400, f"{name}: it is given more than once")

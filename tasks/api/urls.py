"""The API: a router for each file."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import path, re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from tasks.api import errors, ways_in
from tasks.api.identity import public

ROUTERS = [
    "tasks.api.tasks.router",
    "tasks.api.agents.router",
    "tasks.api.access.router",
    "tasks.api.prices.router",
    "tasks.api.budgets.router",
    "tasks.api.alerts.router",
    "tasks.api.data.router",
    "tasks.api.cancels.router",
    "tasks.api.tracking.router",
    "tasks.api.decisions.router",
    "tasks.api.reviews.router",
    "tasks.api.policies.router",
    "tasks.api.follow_ups.router",
    "tasks.api.findings.router",
    "tasks.api.impact.router",
    "tasks.api.workflow.router",
    "tasks.api.safety.router",
    "tasks.api.statements.router",
    "tasks.api.spend.router",
    "tasks.api.effects.router",
]


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        return self._schema

    @cached_property
    def _schema(self) -> OpenAPISchema:
        """Made once, since it takes a third of a second and anyone may ask for it."""
        schema = super().get_openapi_schema()
        schema["paths"].update(ways_in.PATHS)
        for operations in schema["paths"].values():
            for operation in operations.values():
                operation["security"] = [{"Token": []}]
        schema["components"]["securitySchemes"] = {"Token": {"type": "http", "scheme": "bearer"}}
        return schema


api = Api(
    title="Taskwake",
    version="1",
    description="Send `Authorization: Bearer TOKEN`. Amounts are exact decimals, as text. Null is not known.",
    urls_namespace="api",
    docs=Swagger(settings={"validatorUrl": None}),
    docs_decorator=public,  # they hold no data
)
errors.install(api)
for router in ROUTERS:
    api.add_router("", router)


@public
@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return errors.error(404, "There is no such route. See /api/v1/docs.")


def _always_json(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja answers a wrong method in plain text, with no hook to change that."""

    @never_cache
    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = errors.error(405, f"This route takes {allowed}.")
            response["Allow"] = allowed
        return response

    return answer


_urls: Any = api.urls
for _pattern in _urls[0]:
    _pattern.callback = _always_json(no_such_route if _pattern.name == "api-root" else _pattern.callback)

urlpatterns = [path("api/v1/", _urls), re_path(r"^api/", no_such_route)]

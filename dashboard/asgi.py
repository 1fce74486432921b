"""Where each connection goes, by its path and the roles of this process."""

from collections.abc import Awaitable, Callable, Collection
from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response

from dashboard.roles import INGEST, WEB

Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]


class BareHandler(ASGIHandler):
    """For routes that programs call. They use no cookies, and probes and sidecars call them by any host name."""

    def load_middleware(self, is_async: bool = True) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore
        self._middleware_chain = convert_exception_to_response(self._get_response_async)  # type: ignore


def _late(path):  # TEMPORARY
    async def app(scope, receive, send):
        from django.utils.module_loading import import_string

        await import_string(path).as_asgi()(scope, receive, send)

    return app


def application_for(roles: Collection[str]) -> Application:
    pages, bare = ASGIHandler(), BareHandler()
    routes: dict[tuple[str, str], tuple[str | None, Application]] = {
        ("http", "/healthz"): (None, bare),
        ("http", "/readyz"): (None, bare),
        ("http", "/metrics"): (None, bare),
        ("http", "/api/v1/events"): (INGEST, bare),
        ("http", "/v1/traces"): (INGEST, bare),
        ("websocket", "/ws/v1/events"): (INGEST, _late("tasks.ingest.consumer.IngestConsumer")),
        ("websocket", "/ws/live"): (WEB, _late("dashboard.live.LiveConsumer")),
    }

    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        role, handler = routes.get((scope["type"], scope["path"]), (WEB, pages))
        served = role is None or role in roles
        if scope["type"] == "websocket" and (handler is pages or not served):
            await send({"type": "websocket.close"})
        elif served:
            await handler(scope, receive, send)
        else:
            await send({"type": "http.response.start", "status": 404, "headers": [(b"content-type", b"text/plain")]})
            await send({"type": "http.response.body", "body": f"This process lacks the role {role}.\n".encode()})

    return application

"""Where each connection goes, by its path and the roles of this process."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response

from dashboard.live import LiveConsumer
from dashboard.roles import INGEST, WEB
from tasks.ingest.consumer import IngestConsumer
from tasks.ingest.urls import events

Application = Callable[[Any, Any, Any], Awaitable[None]]


class BareHandler(ASGIHandler):
    """For routes that programs call. They use no cookies, and probes and sidecars call them by any host name."""

    def load_middleware(self, is_async: bool = True) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore
        self._middleware_chain = convert_exception_to_response(self._get_response_async)  # type: ignore


class EventsHandler(BareHandler):
    """Straight to the view. Django's signals, and the thread that it starts for them, cost more than a push does."""

    view: Any = staticmethod(convert_exception_to_response(events))

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with suppress(RequestAborted), await self.read_body(receive) as body:
            request, refusal = self.create_request(scope, body)
            await self.send_response(refusal or await self.view(request), send)


def application_for(roles: Collection[str]) -> Application:
    import_module(settings.ROOT_URLCONF)  # Now, because a page that reconnects may ask for its view before any request.
    pages, bare = ASGIHandler(), BareHandler()
    routes: dict[tuple[str, str], tuple[str | None, Application]] = {
        ("http", "/healthz"): (None, bare),
        ("http", "/readyz"): (None, bare),
        ("http", "/metrics"): (None, bare),
        ("http", "/api/v1/events"): (INGEST, EventsHandler()),
        ("http", "/v1/traces"): (INGEST, bare),
        ("websocket", "/ws/v1/events"): (INGEST, IngestConsumer.as_asgi()),
        ("websocket", "/ws/live"): (WEB, LiveConsumer.as_asgi()),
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

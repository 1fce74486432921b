"""Checks the sign-in and the role before a page or the live socket is served."""

from collections.abc import Callable, Mapping
from functools import wraps
from importlib import import_module
from typing import Any, TypeAlias
from urllib.parse import urlencode, urlsplit

from asgiref.sync import iscoroutinefunction, sync_to_async
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils.cache import add_never_cache_headers
from django.utils.functional import SimpleLazyObject
from django.views.decorators.http import require_safe

from dashboard.responses import problem
from tasks.api.identity import Request, base_url, identify, public, token_in
from tasks.db.threads import in_thread
from tasks.rules.access import ROLES, Principal
from tasks.rules.refusals import FORBIDDEN, INVALID, NOT_FOUND, Refused

__all__ = ["Request", "base_url", "public", "requires", "socket_principal", "viewer_page"]

View: TypeAlias = Callable[..., Any]


def requires(role: str, *, every_agent: bool = False) -> Callable[[View], View]:
    """Admit only this role and those above it, set `request.principal`, and show any refusal that the view raises.

    `every_agent` also turns away whoever is limited to some agents: use it for what affects or reveals them all.
    """
    if role not in ROLES:
        raise ValueError(f"unknown role {role!r}")

    def refusal(request: Request) -> HttpResponse | None:
        principal = identify(request)
        if principal is None:
            return _ask_to_sign_in(request)
        request.principal = principal
        try:
            principal.require(role, every_agent)
        except Refused as error:
            return _refusal(request, error)
        return None

    def decorate(view: View) -> View:
        def guarded(request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                return _private(refusal(request) or view(request, *args, **kwargs))
            except Refused as error:
                return _private(_refusal(request, error))

        async def guarded_async(request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
            return _private(await sync_to_async(refusal)(request) or await view(request, *args, **kwargs))

        wrapper: Any = wraps(view)(guarded_async if iscoroutinefunction(view) else guarded)
        wrapper.required_role, wrapper.every_agent = role, every_agent
        return wrapper

    return decorate


def viewer_page(view: View) -> View:
    """A page that any viewer may read, and that takes only GET and HEAD."""
    return requires("viewer")(require_safe(view))


def _refusal(request: HttpRequest, error: Refused) -> HttpResponse:
    if error.status == FORBIDDEN and token_in(request) is not None:
        return JsonResponse({"error": str(error)}, status=error.status)
    titles = {FORBIDDEN: "You may not do this"}
    if request.method != "POST":
        titles |= {INVALID: "This address cannot be read", NOT_FOUND: "Not found"}
    return problem(request, error.status, titles.get(error.status, "Nothing was changed"), str(error))


def _private(response: HttpResponse) -> HttpResponse:
    if not response.has_header("Cache-Control"):
        add_never_cache_headers(response)
    return response


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if token_in(request) is not None:
        error = {"error": "The token is unknown or was revoked."}
        return JsonResponse(error, status=401, headers={"WWW-Authenticate": "Bearer"})
    if "HX-Request" in request.headers:  # a redirect would put the sign-in page inside the page
        return HttpResponse(status=401, headers={"HX-Redirect": str(settings.LOGIN_URL)})
    back = request.get_full_path() if request.method == "GET" else "/"
    return HttpResponseRedirect(f"{settings.LOGIN_URL}{'' if back == '/' else '?' + urlencode({'next': back})}")


async def socket_principal(scope: Mapping[str, Any]) -> Principal | None:
    """The viewer behind a WebSocket handshake, or None: not signed in, or opened by another site's page."""
    headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}
    request = HttpRequest()
    request.META["HTTP_AUTHORIZATION"] = headers.get("authorization", "")
    # A browser sends its cookies whichever page asks, but no page can make it send a token.
    if token_in(request) is None and not _own_origin(headers.get("origin", ""), headers.get("host", "")):
        return None
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    # Django gives a session a new key when it was made under an old secret, but a socket cannot set the cookie.
    request.session.cycle_key = lambda: None  # type: ignore[method-assign]
    request.user = SimpleLazyObject(lambda: auth.get_user(request))  # type: ignore[assignment]
    principal = await in_thread(identify, request)
    return principal if principal and principal.can("viewer") else None


def _own_origin(origin: str, host: str) -> bool:
    """The port counts: another program on this host is another site."""
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    try:
        same = urlsplit(origin).netloc.lower() == host.lower()
    except ValueError:
        return False
    return same and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)

"""Who made an HTTP request, and whether their role admits them."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security.http import HttpAuthBase
from ninja.utils import check_csrf

from tasks.queries.access import person_of_user
from tasks.rules.access import Principal
from tasks.services import people
from tasks.services.tokens import bearer, principal_of_token


class Request(HttpRequest):
    """For annotations: a request that was admitted."""

    principal: Principal


def public(view: Any) -> Callable[..., Any]:
    """Declares that a view needs no sign-in."""
    view.required_role = "public"
    return view


def token_in(request: HttpRequest) -> str | None:
    return bearer(request.headers.get("Authorization", ""))


def identify(request: HttpRequest) -> Principal | None:
    """A bearer token decides when there is one; else the session does."""
    if (token := token_in(request)) is not None:
        return principal_of_token(token)
    user = getattr(request, "user", None)  # some routes run with no middleware
    person = person_of_user(user.pk) if user and user.pk else None
    return people.person_principal(person, request.session.session_key or "") if person else None


class Needs(HttpAuthBase):
    """An operation's `auth`: admits a token or a signed-in browser that has the role, and sets `request.principal`."""

    openapi_scheme = "bearer"

    def __init__(self, role: str, *, every_agent: bool = False) -> None:
        super().__init__()
        self.required_role, self.every_agent = role, every_agent

    def __call__(self, request: HttpRequest) -> Principal:
        by_token = token_in(request) is not None
        principal = identify(request)
        if principal is None:
            text = "The token is unknown or was revoked." if by_token else "Send a token: Authorization: Bearer TOKEN."
            raise HttpError(401, text)
        principal.require(self.required_role, self.every_agent)
        if not by_token and check_csrf(request):
            raise HttpError(403, "A request that relies on a session needs its CSRF token.")
        request.principal = principal  # type: ignore[attr-defined]
        return principal


def base_url(request: HttpRequest) -> str:
    """The dashboard's address, for links that leave it."""
    return (settings.PUBLIC_URL or request.build_absolute_uri("/")).rstrip("/")

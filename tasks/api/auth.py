"""The role that an operation needs: `Router(auth=Needs("viewer"))`."""

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security.http import HttpAuthBase
from ninja.utils import check_csrf

from tasks.api.identity import identify, token_in
from tasks.rules.access import Principal


class Needs(HttpAuthBase):
    """Admits a token, or a signed-in browser, and sets `request.principal`."""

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

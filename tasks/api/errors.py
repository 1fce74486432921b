"""Every error is `{"error": "a sentence that names the cause"}`."""

import logging

from django.db import OperationalError
from django.http import Http404, HttpRequest, JsonResponse
from ninja import NinjaAPI, Schema
from ninja.errors import HttpError, ValidationError

from tasks.rules.refusals import Refused

logger = logging.getLogger(__name__)


class Error(Schema):
    error: str


def error(status: int, cause: str) -> JsonResponse:
    return JsonResponse(
        {"error": cause}, status=status, headers={"WWW-Authenticate": "Bearer"} if status == 401 else {}
    )


def errors(*statuses: int) -> dict[int, type[Error]]:
    """For an operation's `response`: these, and the ones that any operation can give."""
    return dict.fromkeys((400, 401, 403, *statuses), Error)


def install(api: NinjaAPI) -> None:
    @api.exception_handler(Refused)
    def refused(request: HttpRequest, exception: Refused) -> JsonResponse:
        return error(exception.status, str(exception))

    @api.exception_handler(HttpError)
    def unreadable(request: HttpRequest, exception: HttpError) -> JsonResponse:
        if isinstance(exception.__cause__, RecursionError):
            return error(400, "body: the JSON is nested too deeply")
        if exception.status_code == 400 and isinstance(exception.__cause__, ValueError):
            return error(400, f"body: it is not JSON ({exception.__cause__})")
        return error(exception.status_code, str(exception))

    @api.exception_handler(ValidationError)
    def invalid(request: HttpRequest, exception: ValidationError) -> JsonResponse:
        return error(400, "; ".join(f"{_field(each['loc'])}: {each['msg']}" for each in exception.errors[:10]))

    @api.exception_handler(Http404)
    def missing(request: HttpRequest, exception: Http404) -> JsonResponse:
        return error(404, str(exception) or "Not found.")

    @api.exception_handler(OperationalError)
    def unavailable(request: HttpRequest, exception: OperationalError) -> JsonResponse:
        logger.error("The API could not use the database: %s", exception)
        return error(503, "The database is not available. Try again.")


def _field(location: tuple[str | int, ...]) -> str:
    """Ninja puts the place first, and for a body the parameter's name next; a caller knows neither."""
    return ".".join(map(str, location[2:] if location[0] == "body" else location[1:])) or str(location[0])

"""Checks the token, rate limit, body size and queue capacity before an ingest route runs."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from functools import wraps
from http import HTTPStatus
from typing import Any

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from tasks.ingest import metrics
from tasks.ingest.backpressure import LARGE, reserve
from tasks.ingest.intake import authenticate
from tasks.rate import rates
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused
from tasks.wire.gunzip import BadGzip, gunzip

log = logging.getLogger(__name__)

View = Callable[[HttpRequest, Principal, bytes], Awaitable[HttpResponse]]

_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}, 415: {"Accept-Encoding": "gzip"}}


def _as_json(request: HttpRequest, cause: str) -> HttpResponse:
    return JsonResponse({"error": cause})


class _TooFast(Refused):
    def __init__(self, wait: float) -> None:
        text = f"This token is over the limit of {settings.RATE_LIMIT} events a second (TASKWAKE_LIMIT_RATE)."
        super().__init__(text, HTTPStatus.TOO_MANY_REQUESTS)
        self.wait = wait


def ingest_route(
    view: View, failure: Callable[[HttpRequest, str], HttpResponse] = _as_json
) -> Callable[[HttpRequest], Coroutine[Any, Any, HttpResponse]]:
    """`failure` writes the body of an error."""

    def refuse(request: HttpRequest, status: int, cause: str, headers: dict[str, str]) -> HttpResponse:
        response = failure(request, cause)
        response.status_code = int(status)
        for name, value in headers.items():
            response[name] = value
        return response

    @csrf_exempt  # Cookies are never accepted here.
    @wraps(view)
    async def wrapper(request: HttpRequest) -> HttpResponse:
        try:
            response = await _check_and_run(request, view)
        except _TooFast as refusal:
            response = refuse(request, refusal.status, str(refusal), {"Retry-After": str(math.ceil(refusal.wait))})
        except Refused as refusal:
            response = refuse(request, refusal.status, str(refusal), _HEADERS_BY_STATUS.get(refusal.status, {}))
        except db.Error as error:
            log.error("Could not store events, so their sender must resend: %s", error)
            response = refuse(request, 503, "The database is not available. Send this again.", {"Retry-After": "1"})
        if response.status_code >= 400:
            metrics.refusals.labels(response.status_code).inc()
        return response

    marked: Any = wrapper
    marked.required_role = "ingest"
    return wrapper


async def _check_and_run(request: HttpRequest, view: View) -> HttpResponse:
    principal = await authenticate(request.headers)
    if request.method != "POST":
        raise Refused("Events are sent with POST.", HTTPStatus.METHOD_NOT_ALLOWED)
    if wait := rates.wait(principal.sender):
        raise _TooFast(wait)
    encoding = request.headers.get("Content-Encoding", "").strip().lower() or "identity"
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise Refused("Content-Encoding must be gzip, or absent.", HTTPStatus.UNSUPPORTED_MEDIA_TYPE)

    # Until there is capacity, a large body stays in the temporary file where Django put it.
    length = request.headers.get("Content-Length", "")
    plain = encoding == "identity"
    most, blocks = settings.LIMITS.bytes, iter(lambda: request.read(64 * 1024), b"")
    known = plain and length.isdecimal()
    reservation = await reserve(int(length) if known else LARGE)
    try:
        if known:
            body = request.read(most + 1)
        else:  # Its size shows only as it is read.
            source = blocks if plain else gunzip(blocks)
            body = await asyncio.to_thread(_read_past, min(LARGE, most), source)
            if LARGE < len(body) <= most:
                reservation.release()
                reservation = await reserve(most)
                body += await asyncio.to_thread(_read_past, most - len(body), source)
        if len(body) > most:
            what = "The request body" if plain else "The request body, uncompressed,"
            raise Refused(settings.LIMITS.too_large(what), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        reservation.resize(len(body))
        return await view(request, principal, body)
    finally:
        reservation.release()


def _read_past(size: int, blocks: Iterator[bytes]) -> bytes:
    """Stops soon after that size."""
    body = bytearray()
    try:
        for block in blocks:
            body += block
            if len(body) > size:
                break
    except BadGzip as error:
        raise Refused(f"Content-Encoding says gzip, but {error}", INVALID) from None
    return bytes(body)

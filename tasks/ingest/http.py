"""The door of every HTTP route that takes events: token, rate, size and room."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from tasks.ingest import meters
from tasks.ingest.backpressure import room
from tasks.ingest.refusals import Refusal, too_large
from tasks.ingest.tokens import authenticate
from tasks.rate import rates
from tasks.rules.access import Principal
from tasks.wire.gunzip import BadGzip, gunzip

log = logging.getLogger(__name__)

View = Callable[[HttpRequest, Principal, bytes], Awaitable[HttpResponse]]


def way_in(view: View) -> Callable[[HttpRequest], Coroutine[Any, Any, HttpResponse]]:
    @csrf_exempt  # No cookie is ever believed here.
    @wraps(view)
    async def door(request: HttpRequest) -> HttpResponse:
        try:
            response = await _admit(request, view)
        except Refusal as refusal:
            response = JsonResponse({"error": str(refusal)}, status=refusal.status, headers=refusal.headers)
        except db.Error as error:
            log.error("Could not store events, so their sender must resend: %s", error)
            text = "The database is not available. Send this again."
            response = JsonResponse({"error": text}, status=503, headers={"Retry-After": "1"})
        if response.status_code >= 400:
            meters.refusals.labels(response.status_code).inc()
        return response

    marked: Any = door
    marked.required_role = "ingest"
    return door


async def _admit(request: HttpRequest, view: View) -> HttpResponse:
    principal = await authenticate(request.headers)
    if request.method != "POST":
        raise Refusal(405, "Events are sent with POST.", {"Allow": "POST"})
    if wait := rates.wait(principal.sender):
        text = f"This token is over the limit of {settings.RATE_LIMIT} events a second (TASKWAKE_LIMIT_RATE)."
        raise Refusal(429, text, {"Retry-After": str(math.ceil(wait))})
    encoding = request.headers.get("Content-Encoding", "").strip().lower() or "identity"
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise Refusal(415, "Content-Encoding must be gzip, or absent.", {"Accept-Encoding": "gzip"})

    # Until there is room, a large body stays in the temporary file where Django put it.
    length = request.headers.get("Content-Length", "")
    plain = encoding == "identity"
    place = await room.enter(int(length) if plain and length.isdecimal() else settings.LIMITS.bytes)
    try:
        body = request.read(settings.LIMITS.bytes + 1) if plain else await asyncio.to_thread(_decompress, request)
        if len(body) > settings.LIMITS.bytes:
            raise Refusal(413, too_large("The request body" if plain else "The request body, uncompressed,"))
        place.shrink(len(body))
        return await view(request, principal, body)
    finally:
        place.leave()


def _decompress(request: HttpRequest) -> bytes:
    """Stops soon after the size limit."""
    body = bytearray()
    try:
        for block in gunzip(iter(lambda: request.read(64 * 1024), b"")):
            body += block
            if len(body) > settings.LIMITS.bytes:
                break
    except BadGzip as error:
        raise Refusal(400, f"Content-Encoding says gzip, but {error}") from None
    return bytes(body)

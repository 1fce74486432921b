"""Routes for probes and scrapers."""

import asyncio

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dashboard.metrics import exposition
from dashboard.relay import relay
from tasks.api.identity import identify, public
from tasks.db import schema
from tasks.db.threads import in_thread
from tasks.rules.refusals import Refused

_DATABASE_TIMEOUT = 3  # seconds


@public
async def liveness(request: HttpRequest) -> HttpResponse:
    """It asks nothing of the database, because restarting this process would not mend that."""
    return JsonResponse({"status": "ok"})


@public
async def readiness(request: HttpRequest) -> HttpResponse:
    """Without Redis everything still works, so it is reported but does not decide."""
    try:
        await asyncio.wait_for(in_thread(schema.ping), _DATABASE_TIMEOUT)
        ready = True
    except (db.Error, TimeoutError):
        ready = False
    redis = ("ok" if relay.connected else "away") if settings.REDIS_URL else "not used"
    answer = {"status": "ok" if ready else "not ready", "database": "ok" if ready else "away", "redis": redis}
    return JsonResponse(answer, status=200 if ready else 503)


def metrics(request: HttpRequest) -> HttpResponse:
    try:
        if not (principal := identify(request)):
            text = "Send a viewer's token as 'Authorization: Bearer TOKEN'."
            return JsonResponse({"error": text}, status=401, headers={"WWW-Authenticate": "Bearer"})
        principal.require("viewer", every_agent=True)
        return HttpResponse(exposition(), content_type=CONTENT_TYPE_PLAIN_0_0_4)
    except Refused as error:
        return JsonResponse({"error": str(error)}, status=error.status)
    except db.Error:
        return JsonResponse({"error": "The database is not available."}, status=503)


metrics.required_role = "viewer"  # type: ignore[attr-defined]
metrics.every_agent = True  # type: ignore[attr-defined]

urlpatterns = [
    path("healthz", liveness, name="healthz"),
    path("readyz", readiness, name="readyz"),
    path("metrics", metrics, name="metrics"),
]

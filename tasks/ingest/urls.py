"""POST /api/v1/events: a batch, or one bare event such as a push notification."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path

from tasks import clock
from tasks.ingest.http import ingest_route
from tasks.ingest.intake import submit
from tasks.ingest.offset import SenderClock
from tasks.rules.access import Principal
from tasks.wire.batches import BadBatch


@ingest_route
async def events(request: HttpRequest, principal: Principal, body: bytes) -> HttpResponse:
    """Whatever the content type: SDKs differ, and the body tells what it is."""
    received = clock.now()
    sender_clock = SenderClock(getattr(request, "scope", {}).get("waiting_since", received))
    try:
        pending = await submit(body, principal, received, sender_clock)
    except BadBatch as error:
        return JsonResponse({"batch": error.number, "error": str(error)}, status=413 if error.too_large else 400)
    answer = await pending.answer()
    if pending.batch.events or not answer["rejected"]:
        return JsonResponse(answer)
    return JsonResponse(answer | {"error": answer["rejected"][0]["error"]}, status=403 if pending.forbidden else 400)


urlpatterns = [path("api/v1/events", events, name="events")]

"""POST /api/v1/events: a batch, or one bare event such as a push notification."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path

from tasks import clock
from tasks.ingest.http import way_in
from tasks.ingest.intake import take
from tasks.ingest.offset import SenderClock
from tasks.rules.access import Principal
from tasks.wire.batches import BadBatch


@way_in
async def events(request: HttpRequest, principal: Principal, body: bytes) -> HttpResponse:
    """Whatever the content type: SDKs differ, and the body tells what it is."""
    received = clock.now()
    sender_clock = SenderClock(getattr(request, "scope", {}).get("waiting_since", received))
    try:
        taken = await take(body, principal, received, sender_clock)
    except BadBatch as error:
        return JsonResponse({"batch": error.number, "error": str(error)}, status=413 if error.too_large else 400)
    answer = await taken.answer()
    if taken.batch.events or not answer["rejected"]:
        return JsonResponse(answer)
    return JsonResponse(answer | {"error": answer["rejected"][0]["error"]}, status=403 if taken.forbidden else 400)


urlpatterns = [path("api/v1/events", events, name="events")]

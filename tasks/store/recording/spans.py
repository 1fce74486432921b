"""Spans wait here until the ancestor that names their task has come, and are then charged through the log."""

from collections.abc import Collection, Sequence

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from tasks.models.agents import Agent
from tasks.models.prices import SpanRow
from tasks.rules.events import OTLP
from tasks.rules.spans import MOST_DEPTH, Span, settle
from tasks.rules.units import SECOND, Time
from tasks.store.accounts import health
from tasks.store.base.sql import Columns
from tasks.store.recording.record import Batch, record
from tasks.wire.errors import BadEvent
from tasks.wire.events import read_event
from tasks.wire.otlp import spend_event

MOST_KEPT = 50_000  # for each agent
KEPT_FOR = 24 * 3600 * SECOND
NO_TASK = "A model span was dropped uncounted: no ancestor with a2a.task.id or gen_ai.task.id came in time."

_SPANS = Columns(SpanRow, "agent_id key span awaits received_at")
_decode = msgspec.json.Decoder(Span).decode


def take(agent_name: str, spans: Sequence[Span], received: Time, sender: str) -> list[str]:
    """Store an agent's spans, and charge the calls whose task is now known. Returns why any was refused."""
    with transaction.atomic():
        # A parent and its child may come at once, and each must not miss the other.
        agent = Agent.objects.select_for_update(no_key=True).get(name=agent_name)
        kept = SpanRow.objects.filter(agent=agent)
        known = _load(kept.filter(key__among={span.key for span in spans}))
        new = {span.key: span for span in spans if span.key not in known}
        woken = _load(kept.filter(awaits__among=new))
        known |= woken | new
        calls = [*woken.values(), *(span for span in new.values() if span.tokens is not None)]
        _add_ancestors(kept, calls, known)
        settled = settle(calls, known)

        # A wrapper is never charged, so it need wait for nothing: the call inside it does.
        awaits = {span.key: None if span.wraps else found.awaits for span, found, _ in settled}
        changed = new | woken | {wrapper.key: wrapper for _, found, _ in settled for wrapper in found.wrappers}
        rows = [(agent.pk, key, msgspec.json.encode(span), awaits.get(key), received) for key, span in changed.items()]
        _SPANS.upsert(rows, keys=2)
        due = [spend_event(agent.name, found.task_id, span) for span, found, due in settled if due and found.task_id]
        refused = _record(due, Batch([], received, sender))
        lost = _prune(kept, received)
    for _ in range(lost):
        health.refused(agent_name, NO_TASK)
    return refused


def _load(rows: QuerySet[SpanRow]) -> dict[str, Span]:
    return {key: _decode(span) for key, span in rows.values_list("key", "span")}


def _add_ancestors(kept: QuerySet[SpanRow], spans: Collection[Span], known: dict[str, Span]) -> None:
    """A generation at a time, so that a request costs the depth of its traces, not their size."""
    seen: set[str] = set()
    for _ in range(MOST_DEPTH):
        if not (parents := {span.parent for span in spans if span.parent and span.parent not in seen}):
            return
        seen |= parents
        if missing := parents - known.keys():
            known |= _load(kept.filter(key__among=missing))
        spans = [known[key] for key in parents if key in known]


def _record(documents: list[bytes], batch: Batch) -> list[str]:
    events, refused = [], []
    for raw in documents:
        try:
            events.append(read_event(raw, source=OTLP, agent=None, limits=settings.LIMITS))
        except BadEvent as error:
            refused.append(str(error))
    if events:
        batch.events = events
        refused += [error for _, error in record(batch).refused]
    return refused


def _prune(kept: QuerySet[SpanRow], now: Time) -> int:
    """Drop the old and the surplus. Returns how many model calls went with them."""
    surplus = kept.order_by("-received_at").values("pk")[MOST_KEPT:]
    spans = _load(kept.filter(received_at__lt=now - KEPT_FOR)) | _load(SpanRow.objects.filter(pk__in=surplus))
    if spans:
        kept.filter(key__among=spans).delete()
    return sum(span.waiting for span in spans.values())

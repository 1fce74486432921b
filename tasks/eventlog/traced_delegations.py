"""Finds delegations in stored spans, once the nearest task above a span is known. It may be another agent's."""

from collections import defaultdict
from collections.abc import Collection

import msgspec
from django.db.models import QuerySet

from tasks.db.sql import Columns
from tasks.models.prices import SpanRow
from tasks.rules.spans import MOST_DEPTH, Span
from tasks.rules.traced_delegations import delegation, may_be_delegated
from tasks.wire.otlp import delegated_event

_SEEKS = Columns(SpanRow, "id seeks")
_decode = msgspec.json.Decoder(Span).decode


def find(agent_pk: int, stored: Collection[Span]) -> list[bytes]:
    """The `delegated` events that these stored spans complete."""
    own = SpanRow.objects.filter(agent=agent_pk, key__among=[span.key for span in stored if may_be_delegated(span)])
    woken = SpanRow.objects.filter(seeks__among=[span.key for span in stored])
    seekers = _load(own) | _load(woken)
    known = _ancestors([span for _, span in seekers.values()])
    events, seeks = [], []
    for pk, (agent, span) in sorted(seekers.items()):
        search = delegation(agent, span, known)
        seeks.append((pk, search.seeks))
        if search.found:
            events.append(delegated_event(search.found, span))
    _SEEKS.update(seeks)
    return events


def _load(rows: QuerySet[SpanRow]) -> dict[int, tuple[str, Span]]:
    return {pk: (agent, _decode(span)) for pk, agent, span in rows.values_list("pk", "agent__name", "span")}


def _ancestors(spans: Collection[Span]) -> dict[str, dict[str, Span]]:
    """A generation at a time, up to the first span that names a task."""
    known: dict[str, dict[str, Span]] = defaultdict(dict)
    for _ in range(MOST_DEPTH):
        if not (missing := {span.parent for span in spans if span.parent and span.parent not in known}):
            break
        found = _load(SpanRow.objects.filter(key__among=missing)).values()
        for agent, span in found:
            known[span.key][agent] = span
        spans = [span for _, span in found if not span.task_id]
    return known

"""Stores spans until the ancestor that names their task arrives, then records their spend as events."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from tasks.db.sql import Columns, hold_lock
from tasks.eventlog import health, names, traced_delegations
from tasks.eventlog.folding import task_decoder
from tasks.eventlog.record import Batch, record
from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.models.prices import SpanRow
from tasks.rules.events import OTLP
from tasks.rules.spans import MOST_DEPTH, Ancestry, Span, problems, settle
from tasks.rules.units import SECOND, Time
from tasks.wire.errors import BadEvent
from tasks.wire.events import read_event
from tasks.wire.otlp import spend_event

MOST_KEPT = 50_000  # for each agent
KEPT_FOR = 24 * 3600 * SECOND
NO_TASK = "A model span was dropped uncounted: no ancestor with a2a.task.id came in time."

_LOCK = 0x7A5C_0031
_TASK = "task:"  # in `awaits`, before the id of a task that is not known yet
_SPANS = Columns(SpanRow, "agent_id key span awaits received_at")
_decode = msgspec.json.Decoder(Span).decode


@dataclass(slots=True)
class Taken:
    stored: int = 0  # spans
    added: int = 0  # events
    duplicates: int = 0
    refused: list[str] = field(default_factory=list)  # why an event was
    problems: list[tuple[str, str]] = field(default_factory=list)  # a span's key, and what the figures lack of it


def take(agent_name: str, spans: Sequence[Span], received: Time, sender: str) -> Taken:
    """Store an agent's spans, and record the calls and delegations that are now known."""
    with transaction.atomic():
        # A parent and its child may come at once, even from two agents, and each must not miss the other.
        hold_lock(_LOCK)
        agent = Agent.objects.select_for_update(no_key=True).get(name=names.load().current(agent_name))
        kept = SpanRow.objects.filter(agent=agent)
        known = _load(kept.filter(key__among={span.key for span in spans}))
        new = {span.key: span for span in spans if span.key not in known}
        woken = _load(kept.filter(awaits__among=[*new, *_tasks_that_came(agent, kept)]))
        known |= woken | new
        sent = {span.key: known[span.key] for span in spans}
        # Even one that is sent again, since its wrapper may have been dropped and must not be taken for a call.
        calls = woken | {key: span for key, span in sent.items() if span.is_model}
        taken = Taken(len(new), duplicates=sum(span.charged_as is not None for span in sent.values()))
        _add_ancestors(kept, calls.values(), known)
        _name_tasks(agent, known.values())
        settled = settle(calls.values(), known)
        traced = [(span, found) for span, found, _ in settled]
        _excuse_blanks(agent, traced)
        taken.problems = [(span.key, cause) for span, cause in problems(traced)]

        awaits = {span.key: _awaits(span, found) for span, found, _ in settled}
        changed = new | calls | {wrapper.key: wrapper for _, found, _ in settled for wrapper in found.wrappers}
        rows = [(agent.pk, key, msgspec.json.encode(span), awaits.get(key), received) for key, span in changed.items()]
        _SPANS.upsert(rows, keys=2)
        due = [spend_event(agent.name, found.task_id, span) for span, found, due in settled if due and found.task_id]
        due += traced_delegations.find(agent.pk, sent.values())
        _record(due, Batch([], received, sender), taken)
        taken.problems += _prune(kept, received)
    for _, cause in taken.problems:
        health.refused(agent_name, cause)
    return taken


def awaiting_tasks(agent_names: Collection[str]) -> list[str]:
    """Those of these agents that have a call whose label is not yet the id of a task."""
    rows = SpanRow.objects.filter(agent__name__among=agent_names, awaits__gte=_TASK[0])
    return list(rows.values_list("agent__name", flat=True).distinct())


def count_waiting(agent_name: str, since: Time) -> int:
    rows = SpanRow.objects.filter(agent__name=agent_name, awaits__isnull=False, received_at__gte=since)
    return sum(span.waiting for span in _load(rows).values())


def _load(rows: QuerySet[SpanRow]) -> dict[str, Span]:
    return {key: _decode(span) for key, span in rows.values_list("key", "span")}


def _known_tasks(agent: Agent, ids: Collection[str]) -> set[str]:
    return set(TaskRow.objects.filter(agent=agent, a2a_id__among=ids).values_list("a2a_id", flat=True) if ids else ())


def _name_tasks(agent: Agent, spans: Collection[Span]) -> None:
    """A label counts only if it is the id of a task, so that it can never invent one."""
    tasks = _known_tasks(agent, {span.label for span in spans if span.label})
    for span in spans:
        if span.label in tasks:
            span.task_id = span.label


def _excuse_blanks(agent: Agent, traced: Sequence[tuple[Span, Ancestry]]) -> None:
    """No usage is no fault where a cancel may have aborted the call, or where another source sees it."""
    blanks = [(span, found.task_id) for span, found in traced if span.blank and span.problem and found.task_id]
    if not blanks:
        return
    rows = TaskRow.objects.filter(agent=agent, a2a_id__among={task_id for _, task_id in blanks})
    tasks = map(task_decoder(), map(bytes, rows.values_list("folded", flat=True)))
    excused = {task.id for task in tasks if task.window is not None or task.calls is not None}
    for span, task_id in blanks:
        if task_id in excused:
            span.problem = None


def _tasks_that_came(agent: Agent, kept: QuerySet[SpanRow]) -> list[str]:
    # Keys are hexadecimal, so they sort before these. A range can use the index, which a prefix cannot.
    awaited = kept.filter(awaits__gte=_TASK[0]).values_list("awaits", flat=True).distinct()
    return [_TASK + id for id in _known_tasks(agent, [key.removeprefix(_TASK) for key in awaited if key])]


def _awaits(span: Span, found: Ancestry) -> str | None:
    if span.wraps:  # It is never charged, so it need wait for nothing: the call inside it does.
        return None
    return _TASK + found.label if found.label else found.awaits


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


def _record(documents: list[bytes], batch: Batch, taken: Taken) -> None:
    events = []
    for raw in documents:
        try:
            events.append(read_event(raw, source=OTLP, agent=None, limits=settings.LIMITS))
        except BadEvent as error:
            taken.refused.append(str(error))
    if events:
        batch.events = events
        receipt = record(batch)
        taken.added += receipt.accepted
        taken.duplicates += receipt.duplicates
        taken.refused += [error for _, error in receipt.refused]


def _prune(kept: QuerySet[SpanRow], now: Time) -> list[tuple[str, str]]:
    """Drop the old and the surplus. Returns the model calls that went with them, each with its cause."""
    surplus = kept.order_by("-received_at").values("pk")[MOST_KEPT:]
    spans = _load(kept.filter(received_at__lt=now - KEPT_FOR)) | _load(SpanRow.objects.filter(pk__in=surplus))
    if spans:
        kept.filter(key__among=spans).delete()
    causes = {key: NO_TASK if span.waiting else span.problem for key, span in spans.items() if not span.wraps}
    return [(key, cause) for key, cause in causes.items() if cause]

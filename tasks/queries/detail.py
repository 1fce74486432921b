"""Bounded readings of one task, which may have any number of events."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from django.db.models import F, Q, QuerySet, Sum
from django.db.models.functions import Left, Length

from tasks.db.sql import select, select_at_once
from tasks.eventlog import log
from tasks.models import snapshots
from tasks.models.derived import ChargeRow, MessageRow, PieceRow
from tasks.models.log import EventRow
from tasks.queries import paging, scoped, visibility
from tasks.queries.graph import EDGE_COLUMNS, read_edge
from tasks.queries.tasks import TaskView
from tasks.rules.access import Scope
from tasks.rules.bundles import MIXED
from tasks.rules.events import Call, CancelRequest, Event
from tasks.rules.lineage import SPREADING, Edge
from tasks.rules.task import Ledger, Task
from tasks.rules.trail import Charge
from tasks.rules.units import Time

LONGEST_TEXT = 4000  # characters of a message or an event that a list shows
_LONGEST_DATA = 20 * LONGEST_TEXT  # more, since a tool's name comes after its arguments
_HALF = 2**32  # Amounts and tokens are summed in halves, so that no sum overflows.


class Slice(NamedTuple):
    """Newest first. It is cut by row id, so an older slice stays as it is while events arrive."""

    rows: list[Any]
    older: int | None  # the `before` of the next slice


def _slice(rows: QuerySet, order: str, before: int | None, most: int) -> Slice:
    # If the row is gone, the task was folded again and its rows renumbered, so the list starts over.
    edge = None if before is None else rows.filter(pk=before).values_list(order, flat=True).first()
    found, more = paging.page(rows, None if edge is None else f"{edge}_{before}", most, by=(order, "pk"))
    return Slice(found, found[-1].pk if more else None)


def charges(pk: int, before: int | None, most: int) -> Slice:
    rows, older = _slice(ChargeRow.objects.filter(task=pk), "step", before, most)
    return Slice([Charge._make(getattr(row, name) for name in Charge._fields) for row in rows], older)


def messages(pk: int, before: int | None, most: int, **only: bool) -> Slice:
    starts = {"start": Left("text", LONGEST_TEXT + 1), "data_start": Left("data", _LONGEST_DATA)}
    rows = MessageRow.objects.filter(task=pk, **only).defer("text", "data").annotate(**starts)
    return _slice(rows, "step", before, most)


def events(pk: int, scope: Scope, before: int | None, most: int, progress: bool = True) -> Slice:
    """`progress`: with the reports of calls in flight, which may outnumber all else."""
    rows = visibility.events(pk, scope).defer("raw").annotate(start=Left("raw", LONGEST_TEXT + 1))
    if not progress:
        rows = rows.exclude(kind=Call.__name__, raw__contains='"inFlight"')
    found = _slice(rows, "at", before, most)
    for row in found.rows:
        row.start = snapshots.unpack(row.start)[: LONGEST_TEXT + 1]
    return found


def raw_event(pk: int, event_pk: int, scope: Scope) -> str | None:
    return visibility.events(pk, scope).filter(pk=event_pk).values_list("raw", flat=True).first()


def cancel_requests(view: TaskView, most: int) -> list[Event]:
    """The latest requests from anyone, oldest first."""
    task = view.task
    moments = [at for at in (task.requested_at, task.last_requested_at, task.late_request_at) if at is not None]
    if not moments:
        return []
    rows = EventRow.objects.filter(task=view.pk, kind=CancelRequest.__name__, at__gte=min(moments))
    if task.ended_at is None:  # After the end, only the first request's time is kept.
        rows = rows.filter(at__lte=max(moments))
    latest = rows.order_by("-at", "-pk").values_list("at", "source", "raw", "terms")[:most]
    return [log.restore(task.agent, *row) for row in latest][::-1]


def as_if_requested_at(view: TaskView, start: Time) -> Task:
    """The task with the window's spend counted from a later request."""
    ledgers, tokens = window_ledgers(ChargeRow.objects.filter(task=view.pk), start, view.task.ended_at)
    return msgspec.structs.replace(view.task, requested_at=start, ledgers=ledgers, unpriced=tokens)


def window_ledgers(charged: QuerySet[ChargeRow], start: Time, end: Time | None) -> tuple[dict[str, Ledger], Ledger]:
    """What falls in or across a window: the money by currency, and the tokens that have no price.

    This is `rules.spend.part_of` in SQL, since a task may have any number of charges. A test holds the two equal.
    """
    rows, inside = charged.filter(at__gte=start), Q(start__gte=start)
    if end is not None:
        rows, inside = rows.exclude(start__gte=end, at__gt=end), inside & Q(at__lte=end)
    ledgers: dict[str, Ledger] = defaultdict(lambda: Ledger(window_reported=True))
    tokens = Ledger()
    for part, condition in (("window", inside), ("uncertain", ~inside)):
        sums = {"high": Sum(F("amount") / _HALF), "low": Sum(F("amount") % _HALF)}
        sums |= {"many": Sum(F("unpriced") / _HALF), "few": Sum(F("unpriced") % _HALF)}
        for currency, high, low, many, few in rows.filter(condition).values_list("currency").annotate(**sums):
            unpriced = int(many) * _HALF + int(few)
            setattr(tokens, part, getattr(tokens, part) + max(0, unpriced))
            if high is not None:
                setattr(ledgers[currency], part, int(high) * _HALF + int(low))
    return dict(ledgers), tokens


def edges_from(pk: int, targets: set[int], scope: Scope) -> dict[int, Edge]:
    """What ties a task to each of these."""
    found: dict[int, Edge] = {}
    rows = visibility.edges(scope).filter(task=pk, target__among=targets)
    for edge in map(read_edge, rows.values_list(*EDGE_COLUMNS)):
        found[edge.target] = found[edge.target].merged(edge) if edge.target in found else edge
    return found


def text_size(pks: Collection[int]) -> int:
    """About how many bytes of messages and artifacts these tasks hold, in all versions."""
    said = MessageRow.objects.filter(task__among=pks).aggregate(size=Sum(Length("text") + Length("data")))
    pieces = PieceRow.objects.filter(task__among=pks, kind__in=("text", "data", MIXED))
    made = pieces.aggregate(size=Sum(Length("data")))
    return (said["size"] or 0) + (made["size"] or 0)


def neighbours(pk: int, most: int) -> set[tuple[Any, ...]]:
    """A row for each task that it rests on, and for up to `most` edges that lead to it.

    Each begins with the other task, and changes with that task's state and cancel, and with the edge.
    """
    columns = "task.id, state, outcome, referenced_at, delegated_at, resumed_at, declared, quoted, shared"
    query = f"""SELECT {columns} FROM edge JOIN task ON task.id = edge.target_id WHERE edge.task_id = %s
                UNION ALL SELECT {columns} FROM (SELECT * FROM edge WHERE target_id = %s ORDER BY task_id LIMIT %s) edge
                JOIN task ON task.id = edge.task_id"""
    return set(select_at_once(9, query, pk, pk, most))


def latest_message_step(pk: int) -> int | None:
    return select("SELECT MAX(step) FROM message WHERE task_id = %s", pk)[0][0]


def warned_by(pk: int, scope: Scope) -> int:
    """How many tasks carry a warning about this one."""
    return scoped.warnings(scope, about=[pk]).filter(level__in=SPREADING).count()


def has_url(agent: str) -> bool:
    return bool(select("SELECT 1 FROM tasks_agent WHERE name = %s AND url != ''", agent))

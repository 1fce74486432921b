"""What happened to a task when: its charges and effects, who took it up, and what it had delivered by then."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, pairwise
from typing import NamedTuple

from django.db.models import Count, Max, QuerySet, Sum
from django.db.models.functions import Length, Right

from tasks.db.prepared import prepared
from tasks.db.sql import select_at_once
from tasks.eventlog.charge_sums import HALF, STRETCH
from tasks.models.derived import ChargeSum, EdgeRow, EffectRow, MessageRow, PieceRow
from tasks.queries import visibility
from tasks.queries.graph import EDGE_COLUMNS, read_edge
from tasks.queries.pieces import Changed, Unread, read
from tasks.queries.visibility import can_see
from tasks.rules import bundles
from tasks.rules.access import Scope
from tasks.rules.lineage import Edge
from tasks.rules.task import Output, Task
from tasks.rules.units import Money, Time

_TAIL = 240  # bytes
_GRAIN = 150  # A stretch is brief if this many fit into its phase.
_LAST_STEP = 2**31 - 1


class Done(NamedTuple):
    at: Time
    kind: str
    description: str | None
    noop: bool
    compensates: str | None


class Reader(NamedTuple):
    edge: Edge
    name: str | None  # None: outside the viewer's scope


class Delivered(NamedTuple):
    size: int
    at: Time  # when the last of it came
    tail: str  # how its text ended
    more: bool  # there is content before the tail


def spans(pk: int, task: Task) -> dict[str, list[tuple[Time, Time, Money]]]:
    """The start, end and amount of each charge that has a price, by currency.

    In a long task, a stretch of charges that is too brief for a picture to tell them apart is given as one.
    """
    rows = _sums(pk=pk) if task.step > _GRAIN * STRETCH else []
    edges = sorted({at for at in (task.first_at, task.requested_at, task.ended_at, task.last_at) if at is not None})
    phases = list(pairwise(edges))  # Each has its own scale.
    long = {
        step
        for step, _, start, at, *_ in rows
        if not any(a < start and at < b and (at - start) * _GRAIN <= b - a for a, b in phases)
    }
    found = defaultdict(list)
    for step, currency, start, at, spanning, high, low in rows:
        if step not in long:
            found[currency].append((start if spanning else at, at, high * HALF + low))

    steps = sorted({row[0] for row in rows})
    runs = [list(run) for is_long, run in groupby(steps, long.__contains__) if is_long]
    query = """SELECT currency, start, at, amount FROM charge
               WHERE task_id = %s AND step > %s AND step <= %s AND amount IS NOT NULL"""
    for after, until in [*((run[0] - STRETCH, run[-1]) for run in runs), (max(steps, default=0), _LAST_STEP)]:
        for currency, start, at, amount in select_at_once(4, query, pk, after, until):
            found[currency].append((start, at, amount))
    return dict(found)


@prepared
def _sums(*, pk: int) -> QuerySet:
    columns = ("step", "currency", "start", "last_at", "spanning", "high", "low")
    return ChargeSum.objects.filter(task=pk, high__isnull=False).values_list(*columns)


def effects(pk: int) -> list[Done]:
    return [Done(*row) for row in EffectRow.objects.filter(task=pk).order_by("step").values_list(*Done._fields)]


def said(pk: int, most: int) -> list[Time]:
    """When it said its latest things. One that a snapshot showed has no known time."""
    rows = MessageRow.objects.filter(task=pk, said=True, earliest=None).order_by("-step")
    return list(rows.values_list("at", flat=True)[:most])


def said_by(pk: int, until: Time) -> Delivered | None:
    """How what it had said ended at a moment. None: nothing of it had been seen."""
    rows = MessageRow.objects.filter(task=pk, said=True, at__lte=until).order_by("-step", "-pk")
    if not (latest := list(rows.values_list("at", Right("text", _TAIL + 1), Right("data", _TAIL + 1))[:_TAIL])):
        return None
    text = "\n".join(filter(None, (text or data for _, text, data in reversed(latest))))
    return Delivered(0, latest[0][0], text[-_TAIL:], len(text) > _TAIL)


def readers(pk: int, scope: Scope, most: int) -> tuple[list[Reader], bool]:
    """The first tasks to rest directly on this one, and whether there are more."""
    found: dict[int, Reader] = {}
    rows = _readers(scope, most + 1, pk=pk)
    for agent, task_id, *row in rows[:most]:
        edge = read_edge(row)
        if twin := found.get(edge.task):
            edge = edge.merged(twin.edge)
        found[edge.task] = Reader(edge, f"{agent} / {task_id}" if can_see(scope, agent) else None)
    return [found[task] for task in sorted(found) if task != pk], len(rows) > most


@prepared
def _readers(scope: Scope, most: int, *, pk: int) -> QuerySet:
    edges = visibility.edges(scope).filter(target=pk).order_by("task_id")
    return edges.values_list("task__agent__name", "task__a2a_id", *EDGE_COLUMNS)[:most]


def edge_to_name(pk: int, agent: str | None, task_id: str) -> Edge | None:
    """What a task has said about an id that is unresolved."""
    row = EdgeRow.objects.filter(task=pk, named_agent=agent, named_id=task_id).values_list(*EDGE_COLUMNS).first()
    return read_edge(row) if row else None


def delivered(pk: int, output: Output, until: Time) -> Delivered | None:
    """An artifact as it stood at a moment, even if it has been replaced since. None: nothing of it had been seen."""
    pieces = PieceRow.objects.filter(task=pk, artifact=output.number, at__lte=until)
    anew = pieces.filter(replaces=True).aggregate(step=Max("step"))["step"]
    pieces = pieces.filter(step__gte=anew or 0)
    sums = pieces.aggregate(size=Sum(Length("data")), at=Max("at"), count=Count("pk"))
    if not sums["count"]:
        return None
    tail = b""
    with suppress(Changed):
        for kind, data in _last_parts(pieces):
            if kind not in ("text", "data") or len(tail) >= _TAIL:
                break
            tail = data[-_TAIL:] + tail
    tail = tail[-_TAIL:]
    return Delivered(sums["size"], sums["at"], tail.decode(errors="ignore"), len(tail) < sums["size"])


def _last_parts(pieces: QuerySet[PieceRow]) -> Iterator[tuple[str, bytes | Unread]]:
    """Each one's kind and data, the latest first."""
    for kind, layout, data in list(read(pieces.order_by("-step", "-pk")[:_TAIL], "kind", "layout", head=_TAIL)):
        if kind == bundles.MIXED:
            yield from ((part.kind, part.data) for part in reversed(bundles.unpack(layout, data[:])))
        else:
            yield kind, data

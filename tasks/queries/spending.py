"""Reading what cancels came to: an agent's habits, sums over time, and the tasks behind them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from django.db.models import Count, Model, QuerySet

from tasks.models.agents import Agent
from tasks.models.cancels import CancelRow, TallyRow
from tasks.models.derived import CheckRow
from tasks.queries import paging
from tasks.queries.delegate_costs import agents_seen
from tasks.queries.visibility import visible_to
from tasks.rules import delegate_costs, stopping, tally
from tasks.rules.access import Scope
from tasks.rules.periods import WEEK
from tasks.rules.tally import Tally
from tasks.rules.units import Time
from tasks.wire.text import clean

RECENT = 200  # cancels; older ones say little about the agent as it is now

_decode_stop = msgspec.json.Decoder(stopping.Stop).decode
Table = TypeVar("Table", bound=Model)

decode_tally = msgspec.json.Decoder(Tally).decode


class Selection(NamedTuple):
    scope: Scope
    since: Time
    until: Time  # not included
    agent: str = ""
    type: str = ""


class Entry(NamedTuple):
    """One task, or with no `pk` the sum of the stretch that begins `at`."""

    at: Time
    agent: str
    type: str
    tally: Tally
    pk: int = 0


def forecast(agent: str, but: int | None = None) -> stopping.Forecast:
    """From the agent's latest cancels that were requested in time, leaving out one task's own."""
    return stopping.forecast(_stops(agent, but))


def delegates_forecast(agent: str, scope: Scope, but: int | None = None) -> stopping.Forecast:
    """The same for what their delegates spent, over those that had any."""
    agents = agents_seen(scope)
    shares = (delegate_costs.seen(stop.delegates, agents) for stop in _stops(agent, but) if stop.delegates)
    return stopping.forecast([stopping.stop_of_delegates(tally.total(each.values())) for each in shares])


def outlived(agents: Collection[str]) -> list[tuple[str, int]]:
    """Those of these agents whose cancels a delegate has outlived, and how many, most first."""
    rows = CheckRow.objects.filter(name="delegate_outlived_cancel", task__agent__name__in=agents)
    return list(
        rows.values_list("task__agent__name").annotate(times=Count("*")).order_by("-times", "task__agent__name")
    )


def _stops(agent: str, but: int | None) -> list[stopping.Stop]:
    rows = CancelRow.objects.filter(agent__name=clean(agent), stop__isnull=False).exclude(pk=but).order_by("-at")
    return [_decode_stop(stop or "") for stop in rows.values_list("stop", flat=True)[:RECENT]]


def sums(selection: Selection, length: int) -> list[Entry]:
    """The selection's edges must be those of stretches of this length."""
    names = dict(Agent.objects.values_list("pk", "name"))
    rows = chosen(TallyRow, selection).filter(length=length, start__gte=selection.since, start__lt=selection.until)
    stored = rows.values_list("start", "agent_id", "type", "tally")
    agents = agents_seen(selection.scope)
    return [_entry(agents, at, names[pk], type, text) for at, pk, type, text in stored if pk in names]


def extent(selection: Selection) -> tuple[Time, Time] | None:
    """The starts of the first and last week with a cancel, whatever the selection's times."""
    starts = chosen(TallyRow, selection).filter(length=WEEK).order_by("start").values_list("start", flat=True)
    first, last = starts.first(), starts.last()
    return None if first is None or last is None else (first, last)


def page(selection: Selection, mark: str, cursor: str | None, limit: int) -> paging.Page[Entry]:
    """Tasks that are counted under `mark`, or any, latest first."""
    rows = chosen(CancelRow, selection).filter(at__gte=selection.since, at__lt=selection.until)
    found, after = paging.page(_stored(rows.filter(marks__contains=f" {mark} ") if mark else rows), cursor, limit)
    agents = agents_seen(selection.scope)
    return [_entry(agents, *row) for row in found], after


def every(selection: Selection, mark: str = "") -> Iterator[list[Entry]]:
    return paging.every(lambda cursor: page(selection, mark, cursor, limit=500))


def of_tasks(pks: Sequence[int], scope: Scope) -> list[Entry]:
    agents = agents_seen(scope)
    found = {row.pk: _entry(agents, *row) for row in _stored(CancelRow.objects.filter(task__among=pks))}
    return [found[pk] for pk in pks if pk in found]


def chosen(model: type[Table], selection: Selection, through: str = "") -> QuerySet[Table]:
    """Rows of the selection's agents and type, at any time. `through` leads to the table that has those."""
    exact = {"agent__name": clean(selection.agent), "type": clean(selection.type)}
    rows = model._default_manager.filter(**{through + name: value for name, value in exact.items() if value})
    return visible_to(selection.scope, rows)


def _stored(rows: QuerySet[CancelRow]) -> QuerySet[CancelRow, Any]:
    return rows.values_list("at", "agent__name", "type", "tally", "pk", named=True)


def _entry(agents: set[int] | None, at: Time, agent: str, task_type: str, text: str, pk: int = 0) -> Entry:
    """`agents` are those that the reader may see."""
    figures = decode_tally(text)
    figures.delegates = delegate_costs.seen(figures.delegates, agents)
    return Entry(at, agent, task_type, figures, pk)

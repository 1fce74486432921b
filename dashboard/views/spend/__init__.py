"""The spend page: all spend, then what cancels cost and how agents respond to them, by hour, day or week."""

from collections import defaultdict
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path

from dashboard.access import Request, viewer_page
from dashboard.live import LiveView
from dashboard.views import downloads
from dashboard.views.spend import breakdown, charts, scorecard, statements, words
from tasks.clock import now
from tasks.derived import freshness
from tasks.queries import agents, burn, spending
from tasks.queries.breakdown import COLUMNS, GROUPINGS, STEPS
from tasks.queries.filters import Choice, FilterForm, Text
from tasks.queries.spending import Selection
from tasks.rules import tally
from tasks.rules.access import Principal, Scope
from tasks.rules.periods import DAY, WEEK, floor
from tasks.rules.tally import Tally
from tasks.rules.units import rfc3339

RANGES = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "13w": "13 weeks", "all": "All time"}
_DEFAULT_RANGE = "30d"
_MOST_COLUMNS = 60


class SpendFilters(FilterForm):
    range = Choice(RANGES)
    agent = Text()
    type = Text()
    currency = Text()
    by = Choice(GROUPINGS)


def _span(filters: SpendFilters, scope: Scope) -> tuple[Selection, int, int]:
    """The selection with its times, the length of the sums to read, and that of a column."""
    given = filters.cleaned_data
    selection, name = Selection(scope, 0, 0, given["agent"], given["type"]), given["range"] or _DEFAULT_RANGE
    if name == "all":
        first, last = spending.extent(selection) or (floor(now(), WEEK),) * 2
        weeks = (last - first) // WEEK + 1
        step = -(-weeks // _MOST_COLUMNS) * WEEK if weeks > 8 else DAY
        return selection._replace(since=first, until=last + WEEK), min(step, WEEK), step
    length, count = STEPS[name]
    until = floor(now(), length) + length
    return selection._replace(since=until - count * length, until=until), length, length


def _sums(selection: Selection, length: int, step: int) -> tuple[list[charts.Step], dict[str, dict[str, Tally]]]:
    columns: dict[int, Tally] = defaultdict(Tally)
    pairs: dict[tuple[str, str], Tally] = defaultdict(Tally)
    for entry in spending.sums(selection, length):
        pairs[entry.agent, entry.type].add(entry.tally)
        entry.tally.stops = {}  # No chart shows them.
        columns[(entry.at - selection.since) // step].add(entry.tally)
    groups: dict[str, dict[str, Tally]] = {"agent": defaultdict(Tally), "type": defaultdict(Tally)}
    for (agent, task_type), summed in pairs.items():
        groups["agent"][agent].add(summed)
        groups["type"][task_type].add(summed)
    spans = [selection._replace(since=at, until=at + step) for at in range(selection.since, selection.until, step)]
    return [charts.Step(span, columns[index], words.tasks_url(span)) for index, span in enumerate(spans)], groups


def _currency(total: Tally, wanted: str | None) -> tuple[str, list[str]]:
    """The one to show, and all of them, the most used first."""
    used = sorted(total.currencies, key=lambda name: -total.money.get(name, {}).get("tasks", 0))
    return wanted if wanted and wanted in used else next(iter(used), "USD"), used


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    filters = SpendFilters(params)
    given = filters.given()
    all_spend = breakdown.load(given, principal.agents)
    selection, length, step = _span(filters, principal.agents)
    steps, groups = _sums(selection, length, step)
    total = tally.total(groups["agent"].values())
    currency, currencies = _currency(total, given.get("currency"))
    pictures = [
        {
            "subject": subject,
            "headline": charts.headline(subject, total, currency),
            "reported": charts.headline(subject, total, currency) != charts.NONE_REPORTED,
            "estimate": charts.estimate(subject, total, currency),
            "legend": [
                (name, subject.series[name], amount or None)
                for name, amount in charts.values(subject, total, currency).items()
            ],
            "groups": [charts.by_group(subject, groups[by], by, selection, currency) for by in groups],
            **charts.over_time(subject, steps, currency),
        }
        for subject in (charts.COST, charts.THROWN, *([charts.DELEGATES] if total.delegates else []))
    ]
    narrowing = {"agent": selection.agent, "type": selection.type}
    days = {"from": rfc3339(max(0, selection.since))[:10], "to": rfc3339(selection.until - 1)[:10]}
    return {
        "watch": set(),  # Sums need no more than the periodic look.
        "all": all_spend,
        "selection": selection,
        "range": given.get("range", _DEFAULT_RANGE),
        "asked": words.query(given),
        "ranges": [(name, text, words.query(given | {"range": name})) for name, text in RANGES.items()],
        "all_time": words.query(given | {"range": "all"}),
        "narrowing": words.query(narrowing),
        "days": words.query(days | narrowing),
        "currency": currency,
        "currencies": [(name, words.query(given | {"currency": name})) for name in currencies],
        "types": sorted({*groups["type"], *all_spend["types"], selection.type} - {""})[:200],
        "burn": burn.of_fleet(selection),
        "pictures": pictures,
        "fleet": scorecard.score(total, selection),
        "lacks": words.lacks(total, selection),
        "estimate": words.estimate(total, currency),
        "delegates": words.delegates(total.of_delegates, currency),
        "reasons": words.reasons(total, selection),
        **scorecard.scores(groups["agent"], selection, currency),
    }


SPEND = LiveView("spend", _load, ["spend/breakdown.html", "spend/stats.html", "spend/figures.html"])


@viewer_page
def spend(request: Request) -> HttpResponse:
    context, names = SPEND.open(request), agents.names(request.principal.agents, limit=500)
    return render(request, "spend/page.html", context | {"agents": sorted({*names, context["selection"].agent} - {""})})


def _scores(params: QueryDict, principal: Principal) -> downloads.Rows:
    filters = SpendFilters(params)
    freshness.for_answer()  # First, since "all time" is read from the sums too.
    selection, length, step = _span(filters, principal.agents)
    groups = _sums(selection, length, step)[1]["agent"]
    currency, _ = _currency(tally.total(groups.values()), filters.cleaned_data["currency"])
    return scorecard.rows(groups, selection, currency)


urlpatterns = [
    path("spend", spend, name="spend"),
    path("spend/breakdown", breakdown.page, name="spend-breakdown"),
    *downloads.routes("spend", COLUMNS, breakdown.rows),
    path("spend/tasks", statements.counted, name="spend-tasks"),
    path("statements", statements.statements, name="statements"),
    *downloads.routes("scorecard", scorecard.COLUMNS, _scores),
]

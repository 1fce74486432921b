"""The spend page, read from the sums by hour, day or week."""

from collections import defaultdict
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.live import LiveView
from dashboard.responses import problem
from dashboard.views import downloads
from dashboard.views.spend import charts, scorecard, words
from tasks.clock import now
from tasks.queries import fleet_burn, spending
from tasks.queries.spending import Selection
from tasks.rules import tally
from tasks.rules.access import Principal
from tasks.rules.periods import DAY, HOUR, WEEK, floor
from tasks.rules.tally import Tally
from tasks.rules.units import rfc3339
from tasks.services import agents

RANGES = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "13w": "13 weeks", "all": "All time"}
_STEPS = {"24h": (HOUR, 24), "7d": (DAY, 7), "30d": (DAY, 30), "13w": (WEEK, 13)}
_MOST_COLUMNS = 60


def _span(name: str, selection: Selection) -> tuple[Selection, int, int]:
    """The selection with its times, the length of the sums to read, and that of a column."""
    if name == "all":
        first, last = spending.extent(selection) or (floor(now(), WEEK),) * 2
        weeks = (last - first) // WEEK + 1
        step = -(-weeks // _MOST_COLUMNS) * WEEK if weeks > 8 else DAY
        return selection._replace(since=first, until=last + WEEK), min(step, WEEK), step
    length, count = _STEPS[name]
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


def _asked(params: QueryDict) -> tuple[dict[str, str], str]:
    given = {name: params.get(name, "") for name in ("range", "agent", "type", "currency")}
    if (shown := given["range"] or "30d") not in RANGES:
        raise BadRequest(f"range: {shown[:80]!r} is not one of {', '.join(RANGES)}")
    return given, shown


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    given, shown = _asked(params)
    selection, length, step = _span(shown, Selection(principal.agents, 0, 0, given["agent"], given["type"]))
    steps, groups = _sums(selection, length, step)
    total = tally.total(groups["agent"].values())
    currencies = sorted(total.money, key=lambda name: (-total.money[name]["tasks"], name))
    currency = given["currency"] if given["currency"] in currencies else next(iter(currencies), "USD")
    pictures = [
        {
            "subject": subject,
            "headline": charts.headline(subject, total, currency),
            "legend": [(name, text, total.amount(currency, name) or None) for name, text in subject.series.items()],
            "groups": [charts.by_group(subject, groups[by], by, selection, currency) for by in groups],
            **charts.over_time(subject, steps, currency),
        }
        for subject in (charts.COST, charts.THROWN)
    ]
    narrowing = {"agent": selection.agent, "type": selection.type}
    days = {"from": rfc3339(max(0, selection.since))[:10], "to": rfc3339(selection.until - 1)[:10]}
    return {
        "watch": set(),  # Sums need no more than the periodic look.
        "selection": selection,
        "range": shown,
        "asked": words.query(given),
        "ranges": [(name, text, words.query(given | {"range": name})) for name, text in RANGES.items()],
        "all_time": words.query(given | {"range": "all"}),
        "narrowing": words.query(narrowing),
        "days": words.query(days | narrowing),
        "currency": currency,
        "currencies": [(name, words.query(given | {"currency": name})) for name in currencies],
        "types": sorted({*groups["type"], selection.type} - {""})[:200],
        "burn": fleet_burn.rates(selection),
        "pictures": pictures,
        "fleet": scorecard.score(total, selection),
        "lacks": words.lacks(total, selection),
        **scorecard.scores(groups["agent"], selection),
    }


SPEND = LiveView("spend", _load, ["spend/stats.html", "spend/figures.html"])


@requires("viewer")
@require_safe
def spend(request: Request) -> HttpResponse:
    try:
        context = SPEND.open(request)
    except BadRequest as error:
        return problem(request, 400, "That filter cannot be read", str(error))
    names = agents.visible(request.principal.agents).order_by("name").values_list("name", flat=True)[:500]
    return render(request, "spend/page.html", context | {"agents": sorted({*names, context["selection"].agent} - {""})})


def _scores(params: QueryDict, principal: Principal) -> downloads.Rows:
    given, shown = _asked(params)
    selection, length, step = _span(shown, Selection(principal.agents, 0, 0, given["agent"], given["type"]))
    return scorecard.rows(_sums(selection, length, step)[1]["agent"], selection)


DOWNLOADS = downloads.routes("scorecard", scorecard.COLUMNS, _scores)

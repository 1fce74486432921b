"""Exact amounts, task by task: a statement, and the list of the tasks behind a figure."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from dashboard import wording
from dashboard.access import Request, viewer_page
from dashboard.views.spend import words
from tasks.clock import now
from tasks.derived import freshness
from tasks.queries import aside, spending
from tasks.queries import statements as statement_queries
from tasks.queries.filters import Choice, FilterForm, Moment, Text
from tasks.queries.spending import Selection
from tasks.queries.statements import StatementForm
from tasks.queries.tasks import Wait
from tasks.rules import periods, tally
from tasks.rules.refusals import Refused
from tasks.rules.tally import AMOUNTS, Tally, time_to_end
from tasks.rules.units import ALWAYS, Money, money_text
from tasks.wire.text import clean

PAGE = 25
MOST_ARTIFACTS = 5
MOST_GROUPS = 200


class Figures(NamedTuple):
    currency: str
    amounts: dict[str, str | None]  # None: not known
    at_least: bool


def exact_figures(tallies: Sequence[Tally]) -> list[list[Figures]]:
    """A row for each currency of each tally. No digit is rounded away, and zeros are added so that all line up."""
    every = (each.amount(currency, name) for each in tallies for currency in each.money for name in AMOUNTS)
    places = max([2, *(len(money_text(amount).partition(".")[2]) for amount in every if amount)])
    return [
        [
            Figures(
                currency, {name: _text(each.amount(currency, name), places) for name in AMOUNTS}, each.is_lower_bound
            )
            for currency in sorted(each.money)
        ]
        for each in tallies
    ]


def exact_delegates(summed: Tally) -> words.Delegates | None:
    theirs = summed.of_delegates
    if (said := words.delegates(theirs)) is None:
        return None
    figures = []
    for currency in sorted(theirs.money):
        if (since := theirs.amount(currency, "window")) is not None:
            text = f"{_text(since, 2)} {currency}"
            if uncertain := theirs.amount(currency, "uncertain"):
                text += f", and {_text(uncertain, 2)} uncertain"
            if also := theirs.amount(currency, "also_before"):
                text += f" ({_text(also, 2)} of it is also under Before, on delegates that were canceled later)"
            figures.append(f"at least {text}" if theirs.is_lower_bound else text)
    if figures and (tokens := theirs.count("unpriced_tokens")) > 0:
        figures.append(wording.unpriced(tokens))
    return said._replace(text="; ".join(figures) or said.text)


def _text(amount: Money | None, places: int) -> str | None:
    if amount is None:
        return None
    whole, _, fraction = money_text(amount).partition(".")
    return f"{whole}.{fraction:0<{places}}"


class TaskFilters(FilterForm):
    only = Choice(words.MARKS)
    since = Moment()
    until = Moment()
    agent = Text()
    type = Text()


def listed(
    selection: Selection, only: str, cursor: str, wait: Wait, period: periods.Period | None = None
) -> dict[str, Any]:
    """Times are in the zone of `period`. Without one they are in the viewer's, as on other pages."""
    entries, after = spending.page(selection, only, cursor, PAGE)
    lines = statement_queries.lines(entries, selection.scope, wait)
    rows = [
        {
            "line": line,
            "figures": exact,
            "local": period and period.local(line.entry.at),
            "estimate": words.estimate(line.entry.tally),
            "reasons": words.reasons(line.entry.tally),
            "delegates": exact_delegates(line.entry.tally),
            "took": time_to_end(line.task),
            "artifacts": sorted(line.artifacts, key=lambda artifact: not artifact.delivered)[:MOST_ARTIFACTS],
            "more": max(0, len(line.artifacts) - MOST_ARTIFACTS),
        }
        for line, exact in zip(lines, exact_figures([line.entry.tally for line in lines]), strict=True)
    ]
    return {"lines": rows, "next": after, "paged": bool(cursor)}


@viewer_page
def counted(request: Request) -> HttpResponse:
    given = TaskFilters(request.GET).cleaned_data
    only, since, until = given["only"] or "tasks", given["since"], given["until"]
    edges = (ALWAYS if since is None else since, -ALWAYS if until is None else until)
    selection = Selection(request.principal.agents, *edges, given["agent"], given["type"])
    freshness.for_page()
    context = listed(selection, only, request.GET.get("cursor", ""), freshness.for_page)
    context |= {"title": words.MARKS[only], "selection": selection, "since": since, "until": until}
    return render(request, "spend/tasks.html", context)


@viewer_page
def statements(request: Request) -> HttpResponse:
    try:
        period, by, selection = asked = StatementForm(request.GET).statement(request.principal.agents)
    except Refused as error:
        return _to_correct(request, error)
    freshness.for_answer()  # Else the page could differ from its CSV.
    context = listed(selection, "tasks", request.GET.get("cursor", ""), freshness.for_answer, period)
    groups = statement_queries.groups(asked)
    total = tally.total(groups.values())
    named = [name for name, summed in groups.items() if summed.count("tasks")]
    shown = named[:MOST_GROUPS]
    *rows, totals = exact_figures([*(groups[name] for name in shown), total])
    kept = {"zone": period.zone, "by": by, "agent": selection.agent, "type": selection.type}
    dated = {"from": str(period.first), "to": str(period.last), **kept}
    context |= {
        "period": period,
        "entered": dated,
        "by": by,
        "selection": selection,
        "zones": periods.zones(),
        "named": [
            (text, words.query({"period": name, **kept}), periods.read(name, "", "", period.zone, now()) == period)
            for name, text in periods.NAMED.items()
        ],
        "query": words.query(dated),
        "unfiltered": words.query(dated | {"agent": "", "type": ""}),
        "groups": [
            (
                name,
                groups[name],
                exact,
                words.estimate(groups[name]),
                exact_delegates(groups[name]),
                words.query(dated | {by: name}),
            )
            for name, exact in zip(shown, rows, strict=True)
        ],
        "more_groups": len(named) - len(shown),
        "total": total,
        "totals": totals,
        "delegates": exact_delegates(total),
        "estimate": words.estimate(total),
        "reasons": words.reasons(total, selection),
        "lacks": words.lacks(total, selection),
        "set_aside": aside.count(request.principal.agents),
    }
    return render(request, "statements/page.html", context)


def _to_correct(request: Request, error: Refused) -> HttpResponse:
    """The form as it was filled in, with what is wrong."""
    entered = {name: clean(request.GET.get(name, "")) for name in ("from", "to", "zone", "by", "agent", "type")}
    field, _, cause = str(error).partition(": ")
    context = {"entered": entered, "zones": periods.zones(), "wrong": field, "cause": cause}
    return render(request, "statements/page.html", context, status=error.status)

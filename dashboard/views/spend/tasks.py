"""The tasks behind a figure."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.views.spend import figures, words
from tasks.derived import freshness
from tasks.queries import spending, statements
from tasks.queries.filters import Choice, FilterForm, Moment, Text
from tasks.queries.spending import Selection
from tasks.queries.tasks import Wait
from tasks.rules.tally import time_to_end
from tasks.rules.units import ALWAYS

PAGE = 25
MOST_ARTIFACTS = 5


class TaskFilters(FilterForm):
    only = Choice(words.MARKS)
    since = Moment()
    until = Moment()
    agent = Text()
    type = Text()


def listed(selection: Selection, only: str, cursor: str, wait: Wait) -> dict[str, Any]:
    entries, after = spending.page(selection, only, cursor, PAGE)
    lines = statements.lines(entries, wait)
    rows = [
        {
            "line": line,
            "figures": exact,
            "took": time_to_end(line.task),
            "artifacts": sorted(line.artifacts, key=lambda artifact: not artifact.delivered)[:MOST_ARTIFACTS],
            "more": max(0, len(line.artifacts) - MOST_ARTIFACTS),
        }
        for line, exact in zip(lines, figures.exact([line.entry.tally for line in lines]), strict=True)
    ]
    return {"lines": rows, "next": after, "paged": bool(cursor)}


@requires("viewer")
@require_safe
def counted(request: Request) -> HttpResponse:
    given = TaskFilters(request.GET).cleaned_data
    only, since, until = given["only"] or "tasks", given["since"], given["until"]
    edges = (ALWAYS if since is None else since, -ALWAYS if until is None else until)
    selection = Selection(request.principal.agents, *edges, given["agent"], given["type"])
    freshness.for_page()
    context = listed(selection, only, request.GET.get("cursor", ""), freshness.for_page)
    context |= {"title": words.MARKS[only], "selection": selection, "since": since, "until": until}
    return render(request, "spend/tasks.html", context)

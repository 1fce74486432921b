"""The tasks behind a figure."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.responses import problem
from dashboard.views.spend import figures, words
from tasks.derived import derive
from tasks.queries import search, spending, statements
from tasks.queries.spending import Selection
from tasks.rules.tally import time_to_end
from tasks.rules.units import ALWAYS

PAGE = 25
MOST_ARTIFACTS = 5


def listed(selection: Selection, only: str, cursor: str) -> dict[str, Any]:
    entries, after = spending.page(selection, only, cursor, PAGE)
    lines = statements.lines(entries)
    rows = [
        {
            "line": line,
            "figures": exact,
            "took": time_to_end(line.task),
            "artifacts": sorted(line.artifacts, key=lambda artifact: not artifact.delivered)[:MOST_ARTIFACTS],
            "more": max(0, len(line.artifacts) - MOST_ARTIFACTS),
        }
        for line, exact in zip(lines, figures.exact([entry.tally for entry in entries]), strict=True)
    ]
    return {"lines": rows, "next": after, "paged": bool(cursor)}


@requires("viewer")
@require_safe
def counted(request: Request) -> HttpResponse:
    given, only = request.GET, request.GET.get("only") or "tasks"
    derive.catch_up(timeout=0.2)
    try:
        if only not in words.MARKS:
            raise ValueError(f"only: {only[:80]!r} is not one of {', '.join(words.MARKS)}")
        since, until = (search.moment(name, given.get(name, "")) for name in ("since", "until"))
        edges = (ALWAYS if since is None else since, -ALWAYS if until is None else until)
        selection = Selection(request.principal.agents, *edges, given.get("agent", ""), given.get("type", ""))
        context = listed(selection, only, given.get("cursor", ""))
    except ValueError as error:
        return problem(request, 400, "That filter cannot be read", str(error))
    context |= {"title": words.MARKS[only], "selection": selection, "since": since, "until": until}
    return render(request, "spend/tasks.html", context)

"""A statement as a page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.responses import problem
from dashboard.views.spend import figures, tasks, words
from tasks.clock import now
from tasks.derived import derive
from tasks.queries import statements as statement_queries
from tasks.queries.statements import Statement
from tasks.rules import periods, tally

MOST_GROUPS = 200


@requires("viewer")
@require_safe
def statements(request: Request) -> HttpResponse:
    derive.catch_up()  # Else the page could differ from its CSV.
    try:
        period, by, selection = asked = Statement.read(request.GET, request.principal.agents)
        context = tasks.listed(selection, "tasks", request.GET.get("cursor", ""))
    except ValueError as error:
        return problem(request, 400, "That statement cannot be made", str(error))
    groups = statement_queries.groups(asked)
    total = tally.total(groups.values())
    named = [name for name, summed in groups.items() if summed.count("tasks")]
    shown = named[:MOST_GROUPS]
    *rows, totals = figures.exact([*(groups[name] for name in shown), total])
    kept = {"zone": period.zone, "by": by, "agent": selection.agent, "type": selection.type}
    dated = {"from": str(period.first), "to": str(period.last), **kept}
    context |= {
        "period": period,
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
            (name, groups[name], exact, words.query(dated | {by: name}))
            for name, exact in zip(shown, rows, strict=True)
        ],
        "more_groups": len(named) - len(shown),
        "total": total,
        "totals": totals,
        "lacks": words.lacks(total, selection),
    }
    return render(request, "statements/page.html", context)

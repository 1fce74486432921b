"""A statement as a page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.views.spend import figures, tasks, words
from tasks.clock import now
from tasks.derived import freshness
from tasks.queries import statements as statement_queries
from tasks.queries.statements import StatementForm
from tasks.rules import periods, tally

MOST_GROUPS = 200


@requires("viewer")
@require_safe
def statements(request: Request) -> HttpResponse:
    period, by, selection = asked = StatementForm(request.GET).statement(request.principal.agents)
    freshness.for_answer()  # Else the page could differ from its CSV.
    context = tasks.listed(selection, "tasks", request.GET.get("cursor", ""), freshness.for_answer)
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

"""A whole neighbourhood as a file."""

from collections.abc import Iterator
from typing import Any

import msgspec
from django.http import HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.views.lineage import table
from dashboard.views.lineage.options import Options
from tasks.api.spreadsheet import csv_response
from tasks.derived import freshness
from tasks.queries.neighbourhood import Neighbourhood
from tasks.rules.refusals import INVALID, Refused

TASKS = (
    *("node", "agent", "taskId", "known", "state", "cancel"),
    *("warning", "standing", "discarded", "position", "distance", "via"),
)
LINKS = (
    *("upstream", "upstreamAgent", "upstreamTaskId"),
    *("downstream", "downstreamAgent", "downstreamTaskId"),
    *("kinds", "marked"),
)


@requires("viewer")
@require_safe
def download(request: Request) -> HttpResponseBase:
    freshness.for_answer()
    try:
        form = request.GET.get("format", "json")
        if form not in ("json", "csv", "links-csv"):
            raise Refused("format must be json, csv or links-csv.", INVALID)
        options = Options.read(request.GET)
        around = options.load(request.principal.agents)
    except Refused as error:
        return JsonResponse({"error": str(error)}, status=error.status)
    around = around.only_marked() if options.only_marked else around
    if form == "csv":
        return csv_response("lineage.csv", TASKS, _tasks(around))
    if form == "links-csv":
        rows = ((*ends, " ".join(kinds), marked) for *ends, kinds, marked in _links(around))
        return csv_response("lineage-links.csv", LINKS, rows)
    document = {
        "tasks": [dict(zip(TASKS, row, strict=True)) for row in _tasks(around)],
        "links": [dict(zip(LINKS, row, strict=True)) for row in _links(around)],
    }
    headers = {"Content-Disposition": 'attachment; filename="lineage.json"'}
    return HttpResponse(msgspec.json.encode(document), "application/json", headers=headers)


def _tasks(around: Neighbourhood) -> Iterator[tuple[Any, ...]]:
    for member, position, distance, via, _ in table.rows(around, around.keys):
        known = "yes" if member.known else "hidden" if member.hidden else "unresolved"
        facts = (
            member.state,
            member.outcome,
            member.level,
            member.standing,
            member.discarded if member.level else None,
        )
        yield member.key, member.agent, member.id, known, *facts, position, distance, via and via.key


def _links(around: Neighbourhood) -> Iterator[tuple[Any, ...]]:
    for pair, link in sorted(around.links.items()):
        up, down = (around.members[key] for key in pair)
        yield up.key, up.agent, up.id, down.key, down.agent, down.id, link.kinds, link.marked

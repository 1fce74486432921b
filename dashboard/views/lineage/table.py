"""Every task of a lineage graph as a row, drawn or not: for the table on the page, and for downloads."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from django.http import HttpResponse, JsonResponse
from django.http.response import HttpResponseBase

from dashboard.access import Request, viewer_page
from dashboard.responses import attachment
from dashboard.views.lineage import words
from dashboard.views.lineage.options import Options
from dashboard.wording import Label
from tasks.api.spreadsheet import csv_response
from tasks.derived import freshness
from tasks.queries.links import Link
from tasks.queries.neighbourhood import Member, Neighbourhood
from tasks.rules.refusals import INVALID, Refused

_POSITIONS = {("up",): "upstream", ("down",): "downstream", ("up", "down"): "both", (): "root"}
TASKS = (
    *("node", "agent", "taskId", "known", "state", "cancel"),
    *("warning", "standing", "discarded", "position", "distance", "via"),
)
LINKS = (
    *("upstream", "upstreamAgent", "upstreamTaskId"),
    *("downstream", "downstreamAgent", "downstreamTaskId"),
    *("kinds", "marked"),
)


class Row(NamedTuple):
    member: Member
    position: str
    distance: int
    via: Member | None  # its neighbour on a shortest way to the task or context in question
    link: Link | None  # between the two

    @property
    def flag(self) -> Label | None:
        return words.flag(self.member)

    @property
    def kinds(self) -> str:
        return words.kinds(self.link) if self.link else ""


def rows(around: Neighbourhood, keys: Iterable[int]) -> Iterator[Row]:
    for key in keys:
        reach = {side: found[key] for side, found in around.reach.items() if key in found}
        row = Row(around.members[key], _POSITIONS[tuple(reach)], 0, None, None)
        if reach:
            side = min(reach, key=reach.__getitem__)
            distance, via = reach[side]
            link = around.links[(key, via) if side == "up" else (via, key)]
            row = row._replace(distance=distance, via=around.members[via], link=link)
        yield row


@viewer_page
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
    return HttpResponse(msgspec.json.encode(document), "application/json", headers=attachment("lineage.json"))


def _tasks(around: Neighbourhood) -> Iterator[tuple[Any, ...]]:
    for member, position, distance, via, _ in rows(around, around.keys):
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

"""The lineage page of a task or a context: a graph, a panel for what is selected, and a complete table."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path

from dashboard import wording
from dashboard.access import Request, viewer_page
from dashboard.live import LiveView
from dashboard.views.lineage import panel, picture, table
from dashboard.views.lineage.options import DEEPEST, Options
from tasks.queries import graph, neighbourhood
from tasks.queries.neighbourhood import Neighbourhood
from tasks.rules.access import Principal

ROWS = 50
MOST_READ = 12_000  # tasks on each side, since the page is read again at each change
DEPTHS = {"1": 1, "2": 2, "3": 3, "5": 5, "10": 10, "All": DEEPEST}


def load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    options = Options.read(params)
    whole = options.load(principal.agents, MOST_READ)
    around = whole.only_marked() if options.only_marked else whole
    focus = whole.roots[0] if options.context is None else None

    # The panel reads the whole graph: a filter must not hide what a task rests on.
    selected: int | tuple[int, int] | None = None
    shown: dict[str, Any] = {}
    if options.edge and options.edge in whole.links:
        selected, shown = options.edge, panel.of_edge(whole, options, options.edge, principal.agents)
    elif (key := options.node if options.node in whole.keys else focus) is not None:
        selected, shown = key, panel.of_node(whole, options, key, principal)
    drawn = picture.full(around, options, selected, shown.get("traced", ())) if around.roots else None
    return {
        "watch": whole.keys,
        "options": options,
        "around": around,
        "focus": focus,
        "task": focus and graph.folded([focus])[focus],
        "counts": _counts(whole),
        "depths": [(text, options.url(depth=n, unfolded=()), n == options.depth) for text, n in DEPTHS.items()],
        "other_filter": options.url(only_marked=not options.only_marked, unfolded=(), page=1),
        "refolded": options.url(unfolded=()),
        "picture": drawn,
        "panel": shown,
        "table": _table(around, options),
    }


def load_start(params: QueryDict, principal: Principal) -> dict[str, Any]:
    found = neighbourhood.starting_points(principal.agents, ROWS)
    tasks = graph.folded([start.pk for start in found])
    return {"starts": [(start, tasks[start.pk]) for start in found]}


LINEAGE = LiveView("lineage", load, [f"lineage/{part}.html" for part in ("head", "tools", "graph", "panel", "table")])
START = LiveView("lineage-start", load_start, ["lineage/starts.html"])


@viewer_page
def lineage(request: Request) -> HttpResponse:
    if not request.GET:
        return render(request, "lineage/start.html", START.open(request))
    return render(request, "lineage/page.html", LINEAGE.open(request))


def _counts(around: Neighbourhood) -> dict[str, int]:
    counts = {"roots": len(around.roots), "up": len(around.reach["up"]), "down": len(around.reach["down"])}
    return counts | {"warned": sum(around.members[key].warned for key in around.keys)}


def _table(around: Neighbourhood, options: Options) -> dict[str, Any]:
    page = Paginator(around.keys, ROWS).get_page(options.page)
    rows = list(table.rows(around, page.object_list))
    tasks = graph.folded([row.member.key for row in rows if row.member.known])
    spend = {pk: wording.total(task) for pk, task in tasks.items()}
    turns = {"First": 1, "Previous": page.number - 1} if page.has_previous() else {}
    turns |= {"Next": page.number + 1, "Last": page.paginator.num_pages} if page.has_next() else {}
    return {
        "page": page,
        "rows": [(row, tasks.get(key := row.member.key), spend.get(key), options.selecting(key)) for row in rows],
        "turns": {text: options.url(page=number) for text, number in turns.items()},
    }


urlpatterns = [
    path("lineage", lineage, name="lineage"),
    path("lineage/export", table.download, name="lineage-export"),
]

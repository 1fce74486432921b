"""The lineage page, and where to start when no task is named."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Request, requires
from dashboard.live import LiveView
from dashboard.views.lineage import panel, picture, table
from dashboard.views.lineage.asked import DEEPEST, Asked
from tasks.queries import graph, neighbourhood
from tasks.queries.neighbourhood import Neighbourhood
from tasks.rules.access import Principal

ROWS = 50
MOST_READ = 12_000  # tasks on each side, since the page is read again at each change
DEPTHS = {"1": 1, "2": 2, "3": 3, "5": 5, "10": 10, "All": DEEPEST}


def load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    asked = Asked.read(params)
    whole = asked.load(principal.agents, MOST_READ)
    around = whole.only_marked() if asked.only_marked else whole
    focus = whole.roots[0] if asked.context is None else None

    # The panel reads the whole graph: a filter must not hide what a task rests on.
    selected: int | tuple[int, int] | None = None
    shown: dict[str, Any] = {}
    if asked.edge and asked.edge in whole.links:
        selected, shown = asked.edge, panel.of_edge(whole, asked, asked.edge, principal.agents)
    elif (key := asked.node if asked.node in whole.keys else focus) is not None:
        selected, shown = key, panel.of_node(whole, asked, key, principal)
    drawn = picture.full(around, asked, selected, shown.get("traced", ())) if around.roots else None
    return {
        "watch": whole.keys,
        "asked": asked,
        "around": around,
        "focus": focus,
        "task": focus and graph.folded([focus])[focus],
        "counts": _counts(whole),
        "depths": [(text, asked.url(depth=n, unfolded=()), n == asked.depth) for text, n in DEPTHS.items()],
        "other_filter": asked.url(only_marked=not asked.only_marked, unfolded=(), page=1),
        "refolded": asked.url(unfolded=()),
        "picture": drawn,
        "panel": shown,
        "table": _table(around, asked),
    }


def load_start(params: QueryDict, principal: Principal) -> dict[str, Any]:
    found = neighbourhood.starting_points(principal.agents, ROWS)
    tasks = graph.folded([start.pk for start in found])
    return {"starts": [(start, tasks[start.pk]) for start in found]}


LINEAGE = LiveView("lineage", load, [f"lineage/{part}.html" for part in ("head", "tools", "graph", "panel", "table")])
START = LiveView("lineage-start", load_start, ["lineage/starts.html"])


@requires("viewer")
@require_safe
def lineage(request: Request) -> HttpResponse:
    if not request.GET:
        return render(request, "lineage/start.html", START.open(request))
    return render(request, "lineage/page.html", LINEAGE.open(request))


def _counts(around: Neighbourhood) -> dict[str, int]:
    counts = {"roots": len(around.roots), "up": len(around.reach["up"]), "down": len(around.reach["down"])}
    return counts | {"warned": sum(around.members[key].warned for key in around.keys)}


def _table(around: Neighbourhood, asked: Asked) -> dict[str, Any]:
    page = Paginator(around.keys, ROWS).get_page(asked.page)
    rows = list(table.rows(around, page.object_list))
    tasks = graph.folded([row.member.key for row in rows if row.member.known])
    turns = {"First": 1, "Previous": page.number - 1} if page.has_previous() else {}
    turns |= {"Next": page.number + 1, "Last": page.paginator.num_pages} if page.has_next() else {}
    return {
        "page": page,
        "rows": [(row, tasks.get(row.member.key), asked.selecting(row.member.key)) for row in rows],
        "turns": {text: asked.url(page=number) for text, number in turns.items()},
    }

"""The overview and the task list, which share their filters, rows and downloads."""

from dataclasses import replace
from operator import itemgetter
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.urls import path
from msgspec import structs

from dashboard import wording
from dashboard.access import Request, viewer_page
from dashboard.live import Context, LiveView, Panel
from dashboard.responses import attachment
from dashboard.views import listing
from tasks.api.spreadsheet import Download, csv_response
from tasks.derived import freshness
from tasks.queries import agents, burn, cancels, nesting, search
from tasks.queries.attention import needing_attention
from tasks.queries.policies import undecided
from tasks.queries.search import Filters
from tasks.queries.tasks import TaskView
from tasks.queries.urgent import now_urgent
from tasks.rules.access import Principal, Scope
from tasks.rules.checks import CHECKS
from tasks.rules.events import STATES

ALWAYS_COUNTED = ("working", "completed", "canceled", "failed")
# Each reason's badge, and the filters of the task list that has the rest.
URGENT = {
    "after_cancel": (wording.Label("Spending after a cancel", "bad", "spend"), "outcome=any&sort=burn"),
    "delegates": (wording.Label("Canceled, delegates run on", "bad", "lineage"), "check=delegate_still_running"),
    "spending": (wording.Label("Spending fastest", "neutral", "spend"), "sort=burn"),
    "spreading": (wording.Label("Warned and not ended", "warn", "warning"), "warning=open"),
}
PERIODS = {"15m": "15 minutes", "1h": "hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days"}


def _list(params: QueryDict, principal: Principal, limit: int = 50) -> dict[str, Any]:
    filters = Filters(params)
    page = nesting.find(filters, principal.agents, params.get("cursor"), limit, freshness.for_page)
    listed = [line.view for line in page.lines]
    rates, given = burn.rates(listed), filters.given()
    unsorted = {name: value for name, value in given.items() if name != "sort"}
    return {
        "filters": filters,
        "given": given,
        "behind": any(view.behind for view in listed),
        "rows": list(listing.rows(page.lines, rates, given)),
        "listed": len(listed),
        "folded": sum(line.folded.tasks for line in page.lines if line.folded),
        "next": page.next and urlencode(given | {"cursor": page.next}),
        "paged": bool(params.get("cursor")),
        "running": principal.is_operator and cancels.count_running_matches(filters, principal.agents),
        "query": urlencode(given),
        "unsorted": urlencode(unsorted),
        "by_burn": urlencode(unsorted | {"sort": "burn"}),
        "by_spend": urlencode(unsorted | {"sort": "spend"}),
        "nothing_yet": not listed and not search.any_task(principal.agents),
    }


def _serious_marks(view: TaskView) -> list[wording.Label]:
    return [mark for mark in listing.check_marks(view) if mark.text != CHECKS["no_policy"].title]


def _overview(params: QueryDict, principal: Principal) -> dict[str, Any]:
    counts = search.count_by_state(principal.agents)
    attention = needing_attention(principal.agents, freshness.for_page)
    pending, doubted = search.pending_by_state(principal.agents), search.doubted_by_state(principal.agents)
    shown = [state for state in STATES if state in ALWAYS_COUNTED or state in counts]
    listed = _list(params, principal, limit=25)
    return {
        **listed,
        **attention,
        "troubles": (pending, doubted, counts.get("canceled"), [some.total for some in attention.values()]),
        "undecided": undecided(principal.agents, limit=4),
        "behind": listed["behind"] or any(view.behind for some in attention.values() for view in some.tasks),
        "warned_rows": [(view, listing.warning_marks(view)) for view in attention["warned"].tasks],
        "failing_rows": [(view, _serious_marks(view)) for view in attention["failing"].tasks],
        "counts": [
            (state, wording.STATES[state], counts.get(state, 0), pending.get(state), doubted.get(state))
            for state in shown
        ],
    }


def _urgent(page: Context) -> Context:
    return {"urgent": [(group, *URGENT[group.reason]) for group in now_urgent(page["scope"], freshness.for_page)]}


def _attention_inputs(page: Context) -> object:
    kinds = [page[kind] for kind in ("windows", "warned", "failing")]
    # Very many artifacts or counters are stored apart, and comparing them would read them all.
    tasks = [[replace(v, task=structs.replace(v.task, artifacts={}, counters={})) for v in k.tasks] for k in kinds]
    return tasks, [(k.total, k.more) for k in kinds], page["undecided"], page["behind"], page["nothing_yet"]


_LIST = Panel("overview/list.html", itemgetter("rows", "next", "running", "behind", "nothing_yet"))
OVERVIEW = LiveView(
    "overview",
    _overview,
    [
        Panel("overview/notices.html", itemgetter("behind", "set_aside", "nothing_yet")),
        # Ranking a minute of charges is half of this page's cost, so a charge alone waits for the next full drawing.
        Panel("overview/urgent.html", itemgetter("troubles", "nothing_yet"), _urgent),
        Panel("overview/attention.html", _attention_inputs),
        Panel("overview/counts.html", itemgetter("counts", "nothing_yet")),
        _LIST,
    ],
)
TASKS = LiveView("tasks", _list, [_LIST])


def _selects(scope: Scope) -> dict[str, tuple[str, dict[str, str]]]:
    levels = {key: label.text for key, label in wording.LEVELS.items()}
    levels |= {"likely": "May have used, or went on without", "possible": "Referenced, or may quote"}
    checks = {key: check.title for key, check in CHECKS.items()}
    return {
        "state": ("State", {state: wording.STATES[state].text for state in STATES}),
        "agent": ("Agent", {name: name for name in agents.names(scope, limit=500)}),
        "type": ("Type", {name: name for name in search.types(scope)}),
        "outcome": ("Cancel", {"any": "Any cancel", **wording.OUTCOMES}),
        "warning": ("Warning", {"open": "Open warning", "any": "Any warning", **levels}),
        "check": (
            "Check",
            {"open": "Open check", "serious": "Open, other than No policy", "any": "Any failed check", **checks},
        ),
        "within": ("Started", {key: f"Last {text}" for key, text in PERIODS.items()}),
    }


def _page(request: Request, live: LiveView, template: str) -> HttpResponse:
    context = live.open(request)
    return render(
        request, template, context | listing.filter_bar(context["filters"], _selects(request.principal.agents))
    )


@viewer_page
def overview(request: Request) -> HttpResponse:
    return _page(request, OVERVIEW, "overview/page.html")


@viewer_page
def tasks(request: Request) -> HttpResponse:
    return _page(request, TASKS, "overview/tasks.html")


@viewer_page
def export(request: Request, as_csv: bool) -> HttpResponseBase:
    filters, scope = Filters(request.GET), request.principal.agents
    freshness.for_answer()  # for the filters
    pages = search.every(filters, scope, freshness.for_answer, with_paths=not as_csv)
    if as_csv:
        return csv_response("tasks.csv", listing.COLUMNS, listing.table(pages))
    return Download(search.as_json(pages, scope), "application/json", headers=attachment("tasks.json"))


urlpatterns = [
    path("", overview, name="overview"),
    path("tasks", tasks, name="tasks"),
    path("tasks.csv", export, {"as_csv": True}, name="tasks-csv"),
    path("tasks.json", export, {"as_csv": False}, name="tasks-json"),
]

"""The overview and the task list, which share their filters, rows and downloads."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from django.core.exceptions import BadRequest
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from dashboard import wording
from dashboard.access import Request, requires
from dashboard.live import LiveView
from dashboard.responses import problem
from dashboard.views import listing
from tasks.api.spreadsheet import Download, csv_response
from tasks.derived import derive
from tasks.queries import burn, search
from tasks.queries.attention import needing_attention
from tasks.queries.search import Filters
from tasks.queries.tasks import visible
from tasks.rules.access import Principal, Scope
from tasks.rules.checks import CHECKS
from tasks.rules.events import STATES
from tasks.rules.units import rfc3339
from tasks.services import agents

ALWAYS_COUNTED = ("working", "completed", "canceled", "failed")
PERIODS = {"15m": "15 minutes", "1h": "hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days"}


def _list(params: QueryDict, principal: Principal, limit: int = 50) -> dict[str, Any]:
    try:
        filters = Filters.read(params)
        page = search.find(filters, principal.agents, params.get("cursor"), limit)
    except ValueError as error:
        raise BadRequest(error) from None
    rates, given = burn.rates(page.tasks), filters.given()
    unsorted = {name: value for name, value in given.items() if name != "sort"}
    return {
        "filters": filters,
        "rows": [listing.row(view, rates.get(view.pk, {})) for view in page.tasks],
        "next": page.next and urlencode(given | {"cursor": page.next}),
        "paged": bool(params.get("cursor")),
        "query": urlencode(given),
        "unsorted": urlencode(unsorted),
        "by_burn": urlencode(unsorted | {"sort": "burn"}),
        "nothing_yet": not page.tasks and not visible(principal.agents).exists(),
    }


def _overview(params: QueryDict, principal: Principal) -> dict[str, Any]:
    counts, attention = search.count_by_state(principal.agents), needing_attention(principal.agents)
    pending = search.pending_by_state(principal.agents)
    shown = [state for state in STATES if state in ALWAYS_COUNTED or state in counts]
    return {
        **_list(params, principal, limit=25),
        **attention,
        "warned_rows": [(view, listing.warning_marks(view)) for view in attention["warned"].tasks],
        "failing_rows": [(view, listing.check_marks(view)) for view in attention["failing"].tasks],
        "counts": [(state, wording.STATES[state], counts.get(state, 0), pending.get(state)) for state in shown],
    }


OVERVIEW = LiveView("overview", _overview, ["overview/attention.html", "overview/counts.html", "overview/list.html"])
TASKS = LiveView("tasks", _list, ["overview/list.html"])


def _choices(filters: Filters, scope: Scope) -> Iterator[tuple[str, str, str, dict[str, str]]]:
    """Each select of the filter form: its name, label, value and options."""
    names = agents.visible(scope).order_by("name").values_list("name", flat=True)[:500]
    levels = {key: label.text for key, label in wording.LEVELS.items()}
    levels |= {"likely": "May have used, or went on without", "possible": "Referenced, or may quote"}
    checks = {key: check.title for key, check in CHECKS.items()}
    selects = {
        "state": ("State", {state: wording.STATES[state].text for state in STATES}),
        "agent": ("Agent", {name: name for name in names}),
        "type": ("Type", {name: name for name in search.types(scope)}),
        "outcome": ("Cancel", {"any": "Any cancel", **wording.OUTCOMES}),
        "warning": ("Warning", {"open": "Open warning", "any": "Any warning", **levels}),
        "check": ("Check", {"open": "Open check", "any": "Any failed check", **checks}),
        "within": ("Started", {key: f"Last {text}" for key, text in PERIODS.items()}),
    }
    for name, (label, options) in selects.items():
        value = getattr(filters, name)
        yield name, label, value, options if value in options or not value else {value: value, **options}


def _page(request: Request, live: LiveView, template: str) -> HttpResponse:
    try:
        context = live.open(request)
    except BadRequest as error:
        return problem(request, 400, "That filter cannot be read", str(error))
    filters = context["filters"]
    moments = {name: search.moment(name, getattr(filters, name)) for name in ("since", "until")}
    context |= {name: "" if at is None else rfc3339(at) for name, at in moments.items()}
    return render(request, template, context | {"selects": list(_choices(filters, request.principal.agents))})


@requires("viewer")
@require_safe
def overview(request: Request) -> HttpResponse:
    return _page(request, OVERVIEW, "overview/page.html")


@requires("viewer")
@require_safe
def tasks(request: Request) -> HttpResponse:
    return _page(request, TASKS, "overview/tasks.html")


@requires("viewer")
@require_safe
def export(request: Request, as_csv: bool) -> HttpResponseBase:
    try:
        filters = Filters.read(request.GET)
    except ValueError as error:
        return problem(request, 400, "That filter cannot be read", str(error))
    derive.catch_up()
    scope = request.principal.agents
    pages = search.every(filters, scope, derive.catch_up)
    if as_csv:
        return csv_response("tasks.csv", listing.COLUMNS, listing.table(pages))
    headers = {"Content-Disposition": 'attachment; filename="tasks.json"'}
    return Download(search.as_json(pages, scope), "application/json", headers=headers)


urlpatterns = [
    path("", overview, name="overview"),
    path("tasks", tasks, name="tasks"),
    path("tasks.csv", export, {"as_csv": True}, name="tasks-csv"),
    path("tasks.json", export, {"as_csv": False}, name="tasks-json"),
]

"""A task's page: a header, a tab's panels and an aside, each a live region."""

from collections.abc import Callable

from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import include, path, re_path

from dashboard.access import Request, viewer_page
from dashboard.links import task_url
from dashboard.live import Context, LiveView, Panel
from dashboard.responses import asked_task, attachment, whole_number
from dashboard.views import budgets, effects, findings, quotes, resume, warnings
from dashboard.views.task import cancel, history, inputs, pictures, settling, summary
from tasks.eventlog.aside import is_fault
from tasks.queries import aside, detail, waterfall
from tasks.queries.tasks import TaskView, get_task
from tasks.rules.access import Principal

MOST_WATCHED = 500  # dependents whose changes redraw the page at once


def _panel(
    template: str,
    read: Callable[[TaskView, Principal, QueryDict], Context],
    depends_on: Callable[[Context], object] = lambda page: None,
) -> Panel:
    return Panel(template, depends_on, lambda page: read(page["view"], page["principal"], page["params"]))


_VERSIONS = _panel("resume/versions.html", resume.artifact_versions, inputs.versions)
_SETTLEMENT = _panel("settle/panel.html", settling.settlement, inputs.course)
# Each tab's panels, in order.
TABS = {
    "summary": [
        _panel("task/lookalikes.html", summary.lookalikes, inputs.course),
        _panel("cancel/follow_up.html", cancel.follow_up, inputs.course),
        _panel("budgets/panel.html", budgets.panel, inputs.budget),
        _panel("task/checks.html", summary.checks, inputs.course),
        _panel("task/warnings.html", warnings.with_quotes, inputs.warnings),
        _panel("cancel/delegated.html", cancel.delegated, inputs.delegated),
        _SETTLEMENT,
        _panel("task/spend.html", pictures.spend, inputs.every_event),
        _panel("task/requests.html", cancel.requests, inputs.course),
        _panel("effects/panel.html", effects.panel, inputs.effects),
        _panel("task/said.html", history.said, inputs.course),
        _panel("task/artifacts.html", summary.first_artifacts, inputs.artifacts),
        _VERSIONS,
        _panel("task/lineage.html", pictures.lineage, inputs.course),
        _panel("quotes/dismissed.html", quotes.dismissed, inputs.course),
        _panel("task/safety.html", settling.safety_answer, inputs.course),
        _panel("task/messages.html", history.latest_messages, inputs.messages),
        _panel("findings/panel.html", findings.panel, inputs.course),
    ],
    "artifacts": [_panel("task/artifacts.html", summary.artifacts, inputs.artifacts), _VERSIONS],
    "charges": [_panel("task/calls.html", history.model_calls), _panel("task/charges.html", history.charges)],
    "messages": [_panel("task/messages.html", history.messages, inputs.messages)],
    "decisions": [_SETTLEMENT, _panel("settle/history.html", settling.decisions, inputs.course)],
    "events": [_panel("task/events.html", history.events)],
}
FRAME = [
    _panel("resume/notices.html", resume.notices, inputs.decisions),  # before the header, which has its buttons
    _panel("task/header.html", cancel.status, inputs.header),
    _panel("settle/erased.html", settling.erasure, inputs.decisions),
    _panel("task/aside.html", summary.sources, inputs.every_event),
]


def _live(tab: str) -> LiveView:
    def load(params: QueryDict, principal: Principal) -> Context:
        view = asked_task(params, principal)
        url = task_url(view.task.agent, view.task.id)
        neighbours = detail.neighbours(view.pk, MOST_WATCHED)
        return {
            "view": view,
            "task": view.task,
            "params": params,
            "tab": tab,
            "tabs": list(TABS),
            "panels": [panel.template for panel in TABS[tab]],
            "url": url,
            "tab_url": f"{url}{'&' if '?' in url else '?'}tab=",
            "behind": view.behind,
            "workflow": waterfall.workflow_of(view, principal.agents),
            "neighbours": neighbours,
            "watch": {view.pk, *(pk for pk, *_ in neighbours)},
        }

    return LiveView(f"task-{tab}", load, [*FRAME, *TABS[tab]])


LIVE = {tab: _live(tab) for tab in TABS}


@viewer_page
def page(request: Request, name: str | None = None) -> HttpResponse:
    params = {key: request.GET[key] for key in ("agent", "task", "before", "progress") if key in request.GET}
    if name is not None:
        params["agent"], params["task"] = _split(name, request.principal)
    live = LIVE.get(request.GET.get("tab") or "summary")
    if live is None:
        raise Http404
    try:
        return render(request, "task/page.html", live.open(request, params))
    except (Http404, BadRequest):
        raise
    except Exception as error:
        view = get_task(params.get("agent", ""), params.get("task", ""), request.principal.agents)
        if view is None or not is_fault(error):
            raise
        aside.cannot_show(view.pk, error)
        return render(request, "task/unshown.html", {"task": view.task, "error": type(error).__name__})


def _split(name: str, principal: Principal) -> tuple[str, str]:
    """The path arrives decoded, so a slash may belong to the agent's name or to the id."""
    slashes = [place for place, character in enumerate(name) if character == "/"][:8]
    ways = [(name[:place], name[place + 1 :]) for place in slashes]
    return next((way for way in ways if len(ways) == 1 or get_task(*way, principal.agents)), ways[0])


@viewer_page
def event(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    raw = detail.raw_event(view.pk, whole_number(request.GET, "event") or 0, request.principal.agents)
    if raw is None:
        raise Http404
    headers = attachment("event.json") | {"X-Content-Type-Options": "nosniff"}
    return HttpResponse(raw, content_type="application/json", headers=headers)


urlpatterns = [
    path("", include("dashboard.views.artifact")),
    path("task", page, name="task"),
    path("task/event", event, name="task-event"),
    re_path(r"^tasks/(?P<name>[^/]*/[\s\S]+)\Z", page),
]

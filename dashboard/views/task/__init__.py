"""A task's page: a header, a tab's panels and an aside, each a live region."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import include, path, re_path
from msgspec import structs

from dashboard.access import Request, viewer_page
from dashboard.links import task_url
from dashboard.live import LiveView, while_streaming
from dashboard.responses import asked_task, attachment, whole_number
from dashboard.views import budgets, effects, findings, quotes, resume, warnings
from dashboard.views.task import cancel, history, pictures, settling, summary
from tasks.eventlog.aside import is_fault
from tasks.queries import aside, detail, waterfall
from tasks.queries.tasks import TaskView, get_task
from tasks.rules.access import Principal

# Each tab's panels in order: the template, and the function that gives its context from (view, principal, params).
TABS: dict[str, dict[str, Any]] = {
    "summary": {
        "task/lookalikes.html": summary.lookalikes,
        "cancel/follow_up.html": cancel.follow_up,
        "budgets/panel.html": budgets.panel,
        "task/checks.html": summary.checks,
        "task/warnings.html": warnings.with_quotes,
        "cancel/delegated.html": cancel.delegated,
        "settle/panel.html": settling.settlement,
        "task/spend.html": pictures.spend,
        "task/requests.html": cancel.requests,
        "effects/panel.html": effects.panel,
        "task/said.html": history.said,
        "task/artifacts.html": summary.first_artifacts,
        "resume/versions.html": resume.artifact_versions,
        "task/lineage.html": pictures.lineage,
        "quotes/dismissed.html": quotes.dismissed,
        "task/safety.html": settling.safety_answer,
        "task/messages.html": history.latest_messages,
        "findings/panel.html": findings.panel,
    },
    "artifacts": {"task/artifacts.html": summary.artifacts, "resume/versions.html": resume.artifact_versions},
    "charges": {"task/calls.html": history.model_calls, "task/charges.html": history.charges},
    "messages": {"task/messages.html": history.messages},
    "decisions": {"settle/panel.html": settling.settlement, "settle/history.html": settling.decisions},
    "events": {"task/events.html": history.events},
}
FRAME: dict[str, Any] = {
    "task/header.html": cancel.status,
    "settle/erased.html": settling.erasure,
    "resume/notices.html": resume.notices,
    "task/aside.html": summary.sources,
}
# The fields that chunks and charges move, and the panels that show nothing of them while a task simply runs.
STREAMED = (
    *("step", "last_at", "sources", "quiet_since", "quiet_step", "artifacts"),
    *("ledgers", "unpriced", "tokens", "counters", "meters", "calls", "early", "last_call_at"),
    *("increment_source", "increments"),
)
STILL = {
    *("task/lookalikes.html", "cancel/follow_up.html", "effects/panel.html", "task/lineage.html"),
    *("quotes/dismissed.html", "findings/panel.html"),
}
MOST_WATCHED = 500  # dependents whose changes redraw the page at once


def _apart_from_stream(view: TaskView, watched: set[int | None]) -> tuple[TaskView, object] | None:
    """None once it has ended or is being canceled: from then on every event matters to every panel."""
    if view.task.ended_at is not None or view.task.outcome is not None:
        return None
    still = replace(view, task=structs.replace(view.task, **dict.fromkeys(STREAMED)))
    return still, detail.states([pk for pk in watched if pk not in (None, view.pk)])


def _live(tab: str) -> LiveView:
    panels = FRAME | TABS[tab]

    def load(params: QueryDict, principal: Principal) -> dict[str, Any]:
        view = asked_task(params, principal)
        task = view.task
        url = task_url(task.agent, task.id)
        context = {"view": view, "task": task, "tab": tab, "tabs": list(TABS), "panels": list(TABS[tab]), "url": url}
        context["behind"] = view.behind
        context["workflow"] = waterfall.workflow_of(view, principal.agents)
        context["tab_url"] = f"{url}{'&' if '?' in url else '?'}tab="
        watched = {view.pk, *(ref.pk for ref in view.references), *detail.dependents(view.pk, MOST_WATCHED)}
        context["watch"], rest = watched, _apart_from_stream(view, watched)
        for name, read in panels.items():
            if rest and name in STILL:
                again = partial(read, view, principal, params)
                context |= while_streaming(name, again, progress=task.step, rest=rest)
            else:
                context |= read(view, principal, params)
        return context

    return LiveView(f"task-{tab}", load, list(panels))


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

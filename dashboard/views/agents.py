"""The agents: their settings, how to connect each, and whether it is heard."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from dashboard.access import Request, base_url, requires
from dashboard.forms.agents import AgentForm
from dashboard.live import LiveView
from dashboard.responses import errors_on, posted
from dashboard.snippets import lines_to_paste
from dashboard.views import downloads
from dashboard.wording import SOURCES
from tasks import clock
from tasks.agents.diagnosis import test_connection
from tasks.models.agents import Agent
from tasks.queries.agents import Health, agent_named, health_of, visible
from tasks.queries.tracking import followed
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.rules.units import SECOND
from tasks.services import agents, credentials, tokens, tracking

WATCH_STALE_AFTER = 30 * SECOND
CLOCK_TOLERANCE = 5 * SECOND


def _url(name: str, agent: Agent) -> str:
    return f"{reverse(name)}?{urlencode({'agent': agent.name})}"


def _named(params: QueryDict, principal: Principal) -> Agent:
    return agent_named(principal.agents, params.get("agent", ""))


def _row(agent: Agent, notes: Health) -> dict[str, Any]:
    watch = notes.watch
    return {
        "agent": agent,
        "query": urlencode({"agent": agent.name}),
        "address": agent.address,
        "health": notes,
        "sources": [(SOURCES.get(heard.source, heard.source), heard.at) for heard in notes.sources],
        "skew": None if notes.offset is None else round(abs(notes.offset) / SECOND) * SECOND,
        "skewed": abs(notes.offset or 0) > CLOCK_TOLERANCE,
        "watching": watch,
        "stale": watch is not None and clock.now() - (watch.checked_at or 0) > WATCH_STALE_AFTER,
    }


def _load_all(params: QueryDict, principal: Principal) -> dict[str, Any]:
    known = sorted(visible(principal.agents), key=lambda agent: agent.retired)
    notes = health_of(known)
    return {"rows": [_row(agent, notes[agent.pk]) for agent in known], "watch": set()}


def _load_one(params: QueryDict, principal: Principal) -> dict[str, Any]:
    agent = _named(params, principal)
    return {
        "agent": agent,
        "row": _row(agent, health_of([agent])[agent.pk]),
        "credentials": credentials.describe(agent.credentials),
        "followed": followed(agent.name),
        "watch": set(),
    }


ALL = LiveView("agents", _load_all, ["agents/table.html"])
ONE = LiveView("agent", _load_one, ["agents/health.html", "agents/followed.html", "agents/settings.html"])
SETUP = LiveView("agent-setup", _load_one, ["agents/heard.html"])


@requires("viewer")
def index(request: Request) -> HttpResponse:
    return render(request, "agents/index.html", ALL.open(request))


@requires("viewer")
def show(request: Request) -> HttpResponse:
    return render(request, "agents/show.html", ONE.open(request))


@requires("viewer")
def setup(request: Request) -> HttpResponse:
    return _setup(request, _named(request.GET, request.principal))


def _setup(request: Request, agent: Agent, token: str | None = None) -> HttpResponse:
    context = {"token": token, "lines": lines_to_paste(base_url(request), agent.name, token or "TOKEN")}
    return render(request, "agents/setup.html", SETUP.open(request, {"agent": agent.name}) | context)


@requires("admin")
def add(request: Request) -> HttpResponse:
    form = AgentForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            saved = agents.add(request.principal, form.cleaned_data["name"], **form.changes())
            if saved.repeat:
                raise agents.name_taken()
            return _setup(request, saved.agent, saved.token)
    return render(request, "agents/form.html", {"form": form}, status=400 if form.errors else 200)


@requires("admin")
def edit(request: Request) -> HttpResponse:
    before = _named(request.GET, request.principal)
    form = AgentForm(posted(request), before)
    if form.is_valid():
        with errors_on(form):
            if agents.change(request.principal, before.name, **form.changes()).dropped_credentials:
                messages.warning(request, "Saved. The credentials were for the old address, so they were dropped.")
            else:
                messages.success(request, "Saved.")
            return redirect(_url("agent", before))
    context = {"form": form, "agent": before, "back": _url("agent", before)}
    return render(request, "agents/form.html", context, status=400 if form.errors else 200)


@requires("admin")
@require_POST
def new_token(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    return _setup(request, agent, tokens.add(request.principal, agent.name, "ingest", [agent.name]))


@requires("operator")
@require_POST
def diagnose(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    agents.start_test(request.principal, agent.name)
    context = {"agent": agent, "findings": test_connection(agent), "back": _url("agent", agent)}
    return render(request, "agents/diagnosis.html", context)


@requires("operator")
@require_POST
def follow(request: Request) -> HttpResponse:
    agent, task_id = _named(request.GET, request.principal), request.POST.get("task", "").strip()
    try:
        tracking.follow(request.principal, agent.name, task_id)
    except Refused as error:
        messages.error(request, str(error))
    return redirect(_url("agent", agent))


@requires("operator")
@require_POST
def unfollow(request: Request) -> HttpResponse:
    agent, task_id = _named(request.GET, request.principal), request.GET.get("task", "")
    tracking.unfollow(request.principal, agent.name, task_id)
    return redirect(_url("agent", agent))


@requires("operator")
@require_POST
def clear_refusals(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    agents.clear_refusals(request.principal, agent.name)
    return redirect(_url("agent", agent))


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for row in _load_all(params, principal)["rows"]:
        agent, notes = row["agent"], row["health"]
        sources = [heard.source for heard in notes.sources]
        yield agent.name, row["address"] or None, agent.watch, downloads.time(notes.last_at), sources, notes.refused


urlpatterns = [
    path("agents", index, name="agents"),
    path("agents/new", add, name="agent-add"),
    path("agents/show", show, name="agent"),
    path("agents/setup", setup, name="agent-setup"),
    path("agents/edit", edit, name="agent-edit"),
    path("agents/token", new_token, name="agent-token"),
    path("agents/test", diagnose, name="agent-test"),
    path("agents/follow", follow, name="agent-follow"),
    path("agents/unfollow", unfollow, name="agent-unfollow"),
    path("agents/clear-refusals", clear_refusals, name="agent-clear-refusals"),
    *downloads.routes("agents", ("agent", "url", "watch", "lastEventAt", "sources", "refusedEvents"), _rows),
]

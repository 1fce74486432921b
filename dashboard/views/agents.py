"""The agents: their settings, how to connect each, and whether it is heard."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from dashboard.access import Request, base_url, requires
from dashboard.forms.agents import AgentForm
from dashboard.live import LiveView
from dashboard.snippets import lines_to_paste
from dashboard.views import downloads
from dashboard.wording import SOURCES
from tasks import clock
from tasks.eventlog import health
from tasks.models.agents import Agent
from tasks.rules.access import Principal
from tasks.rules.units import SECOND
from tasks.services import agents, audit, cancels, credentials, tokens, tracking

WATCH_STALE_AFTER = 30 * SECOND
CLOCK_TOLERANCE = 5 * SECOND


def _url(name: str, agent: Agent) -> str:
    return f"{reverse(name)}?{urlencode({'agent': agent.name})}"


def _named(params: QueryDict, principal: Principal) -> Agent:
    if agent := agents.named(params.get("agent", ""), principal.agents):
        return agent
    raise Http404("No such agent")


def _row(agent: Agent, notes: health.Health) -> dict[str, Any]:
    watch = tracking.watch_status(agent.name) if agent.watch else None
    return {
        "agent": agent,
        "query": urlencode({"agent": agent.name}),
        "address": agent.url.partition("?")[0],  # a query may hold a key
        "health": notes,
        "sources": [(SOURCES.get(heard.source, heard.source), heard.at) for heard in notes.sources],
        "skew": None if notes.offset is None else round(abs(notes.offset) / SECOND) * SECOND,
        "skewed": abs(notes.offset or 0) > CLOCK_TOLERANCE,
        "watching": watch,
        "stale": watch is not None and clock.now() - (watch.checked_at or 0) > WATCH_STALE_AFTER,
    }


def _load_all(params: QueryDict, principal: Principal) -> dict[str, Any]:
    visible = list(agents.visible(principal.agents))
    notes = health.of(visible)
    return {"rows": [_row(agent, notes[agent.pk]) for agent in visible], "watch": set()}


def _load_one(params: QueryDict, principal: Principal) -> dict[str, Any]:
    agent = _named(params, principal)
    return {
        "agent": agent,
        "row": _row(agent, health.of([agent])[agent.pk]),
        "credentials": credentials.describe(agent.credentials),
        "followed": tracking.followed(agent.name),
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


def _setup(request: Request, agent: Agent, token: str = "") -> HttpResponse:
    context = {"token": token, "lines": lines_to_paste(base_url(request), agent.name, token or "TOKEN")}
    return render(request, "agents/setup.html", SETUP.open(request, {"agent": agent.name}) | context)


@requires("admin")
def add(request: Request) -> HttpResponse:
    form = AgentForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        name = form.cleaned_data["name"]
        if not request.principal.covers(name):
            form.add_error("name", "Your access is limited to some agents, and this name is not one of them.")
        elif agents.named(name):
            form.add_error("name", "There is an agent of this name. Change it, or get a token, on its own page.")
        else:
            try:
                with transaction.atomic():
                    agent, token = tokens.register_agent(name, **form.changes())
                    audit.log(request.principal, "agent.add", name, agents.differences(None, agent))
            except ValueError as error:
                form.add_error(None, str(error))
            else:
                return _setup(request, agent, token)
    return render(request, "agents/form.html", {"form": form}, status=400 if form.errors else 200)


@requires("admin")
def edit(request: Request) -> HttpResponse:
    before = _named(request.GET, request.principal)
    form = AgentForm(request.POST if request.method == "POST" else None, before)
    if form.is_valid():
        try:
            with transaction.atomic():
                changes = form.changes()
                agent = agents.save(before.name, **changes)
                audit.log(request.principal, "agent.change", agent.name, agents.differences(before, agent))
        except ValueError as error:
            form.add_error(None, str(error))
        else:
            if before.credentials and not agent.credentials and "credentials" not in changes:
                messages.warning(request, "Saved. The credentials were for the old address, so they were dropped.")
            else:
                messages.success(request, "Saved.")
            return redirect(_url("agent", agent))
    context = {"form": form, "agent": before, "back": _url("agent", before)}
    return render(request, "agents/form.html", context, status=400 if form.errors else 200)


@requires("admin")
@require_POST
def new_token(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    token = tokens.create_token(agent.name, "ingest", [agent.name])
    audit.log(request.principal, "token.add", agent.name, {"role": "ingest", "agents": [agent.name]})
    return _setup(request, agent, token)


@requires("operator")
@require_POST
def diagnose(request: Request) -> HttpResponse:
    from tasks.agents.diagnosis import test_connection

    agent = _named(request.GET, request.principal)
    audit.log(request.principal, "agent.test", agent.name)
    context = {"agent": agent, "findings": test_connection(agent), "back": _url("agent", agent)}
    return render(request, "agents/diagnosis.html", context)


@requires("operator")
@require_POST
def follow(request: Request) -> HttpResponse:
    agent, task_id = _named(request.GET, request.principal), request.POST.get("task", "").strip()
    try:
        tracking.follow(agent.name, task_id)
    except (ValueError, cancels.NoAgentUrl) as error:
        messages.error(request, str(error))
    else:
        audit.log(request.principal, "task.follow", f"{agent.name}/{task_id}")
    return redirect(_url("agent", agent))


@requires("operator")
@require_POST
def unfollow(request: Request) -> HttpResponse:
    agent, task_id = _named(request.GET, request.principal), request.GET.get("task", "")
    if agents.storable(task_id):
        tracking.unfollow(agent.name, task_id)
        audit.log(request.principal, "task.unfollow", f"{agent.name}/{task_id}")
    return redirect(_url("agent", agent))


@requires("operator")
@require_POST
def clear_refusals(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    health.clear_refusals(agent)
    audit.log(request.principal, "agent.clear_refusals", agent.name)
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

"""The agents: their settings, how to connect each, and whether its events arrive."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from dashboard.access import Request, base_url, requires
from dashboard.checklist import checklist, watch_trouble
from dashboard.forms import AgentForm, RemoveForm, RenameForm
from dashboard.live import LiveView
from dashboard.once import shows_secret
from dashboard.responses import end_dialog_at, errors_on, form_page, form_view, posted
from dashboard.snippets import lines_to_paste
from dashboard.views import downloads
from dashboard.wording import SOURCES
from tasks import clock
from tasks.agents.diagnosis import test_connection
from tasks.models.agents import Agent
from tasks.queries.agents import Health, agent_named, alike, has_history, health_of, visible
from tasks.queries.observed import observed
from tasks.queries.tracking import followed
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.rules.units import SECOND
from tasks.services import agent_lifecycle, agents, credentials, tokens, tracking

WATCH_STALE_AFTER = 30 * SECOND
CLOCK_TOLERANCE = 5 * SECOND


def _agent_url(name: str) -> str:
    return f"{reverse('agent')}?{urlencode({'agent': name})}"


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
        "trouble": watch_trouble(notes),
        "stale": watch is not None and clock.now() - (watch.checked_at or 0) > WATCH_STALE_AFTER,
    }


def _load_all(params: QueryDict, principal: Principal) -> dict[str, Any]:
    known = sorted(visible(principal.agents), key=lambda agent: agent.retired)
    notes, similar = health_of(known), alike(principal.agents)
    rows = [_row(agent, notes[agent.pk]) | {"lookalikes": similar.get(agent.name)} for agent in known]
    return {"rows": rows, "watch": set()}


def _load_one(params: QueryDict, principal: Principal) -> dict[str, Any]:
    agent = _named(params, principal)
    notes = health_of([agent])[agent.pk]
    return {
        "agent": agent,
        "row": _row(agent, notes),
        "lookalikes": alike(principal.agents).get(agent.name),
        "checklist": checklist(agent, notes, observed(agent)),
        "credentials": credentials.describe(agent.credentials),
        "followed": followed(agent.name),
        "watch": set(),
    }


def _load_setup(params: QueryDict, principal: Principal) -> dict[str, Any]:
    return _load_one(params, principal) | {"on_setup": True}


ALL = LiveView("agents", _load_all, ["agents/table.html"])
ONE = LiveView(
    "agent", _load_one, ["agents/checklist.html", "agents/health.html", "agents/followed.html", "agents/settings.html"]
)
SETUP = LiveView("agent-setup", _load_setup, ["agents/heard.html", "agents/checklist.html"])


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
    address = base_url(request)
    context = {
        "token": token,
        "lines": lines_to_paste(address, agent.name, token or "TOKEN"),
        "local": urlsplit(address).hostname in ("127.0.0.1", "localhost", "::1"),
    }
    return render(request, "agents/setup.html", SETUP.open(request, {"agent": agent.name}) | context)


@requires("admin")
@shows_secret
def add(request: Request) -> HttpResponse:
    form = AgentForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            saved = agents.add(request.principal, form.cleaned_data["name"], **form.changes())
            if saved.repeat:
                raise agents.name_taken()
            return _setup(request, saved.agent, saved.token)
    return form_page(request, "agents/form.html", form)


@requires("admin")
def edit(request: Request) -> HttpResponse:
    before = _named(request.GET, request.principal)
    form = AgentForm(posted(request), before)
    if "automatic" in request.GET:  # A task's page offered it.
        form.initial["automatic_references"] = True
    if form.is_valid():
        with errors_on(form):
            if agents.change(request.principal, before.name, **form.changes()).dropped_credentials:
                messages.warning(request, "Saved. The credentials were for the old address, so they were dropped.")
            else:
                messages.success(request, "Saved.")
            return redirect(_agent_url(before.name))
    return form_page(request, "agents/form.html", form, agent=before, back=_agent_url(before.name))


@requires("admin")
@require_POST
@shows_secret
def new_token(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    return _setup(request, agent, tokens.add(request.principal, agent.name, "ingest", [agent.name]))


@requires("operator")
@require_POST
def diagnose(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    agents.start_test(request.principal, agent.name)
    context = {"agent": agent, "findings": test_connection(agent), "back": _agent_url(agent.name)}
    return render(request, "agents/diagnosis.html", context)


@requires("operator")
@require_POST
def follow(request: Request) -> HttpResponse:
    agent, task_id = _named(request.GET, request.principal), request.POST.get("task", "").strip()
    try:
        tracking.follow(request.principal, agent.name, task_id)
    except Refused as error:
        messages.error(request, str(error))
    return redirect(_agent_url(agent.name))


@requires("operator")
@require_POST
def unfollow(request: Request) -> HttpResponse:
    agent, task_id = _named(request.GET, request.principal), request.GET.get("task", "")
    tracking.unfollow(request.principal, agent.name, task_id)
    return redirect(_agent_url(agent.name))


@requires("operator")
@require_POST
def clear_refusals(request: Request) -> HttpResponse:
    agent = _named(request.GET, request.principal)
    agents.clear_refusals(request.principal, agent.name)
    return redirect(_agent_url(agent.name))


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for row in _load_all(params, principal)["rows"]:
        agent, notes = row["agent"], row["health"]
        sources = [heard.source for heard in notes.sources]
        yield agent.name, row["address"] or None, agent.watch, downloads.time(notes.last_at), sources, notes.refused


@requires("admin", every_agent=True)
@form_view
def rename(request: Request) -> HttpResponse:
    old = request.GET.get("agent", "")
    form = RenameForm(posted(request), initial={"name": old})
    if form.is_valid():
        with errors_on(form):
            if agent_lifecycle.rename(request.principal, old, new := form.cleaned_data["name"]):
                messages.success(request, f"Renamed {old} to {new}.")
            return end_dialog_at(request, _agent_url(new))
    agent = agent_named(request.principal.agents, old)
    return form_page(request, "agents/rename.html", form, agent=agent, url=_agent_url(agent.name))


@requires("admin")
@form_view
def remove(request: Request) -> HttpResponse:
    name = request.GET.get("agent", "")
    if (form := RemoveForm(posted(request))).is_valid():
        retired = agent_lifecycle.remove(request.principal, name, form.cleaned_data["seen"]).retired
        messages.success(request, f"Retired {name}. Its tasks are kept." if retired else f"Deleted {name}.")
        return end_dialog_at(request, reverse("agents"))
    agent = agent_named(request.principal.agents, name)
    shown = RemoveForm(initial={"seen": "retire" if (kept := has_history(agent)) else "delete"})
    context = {"agent": agent, "kept": kept, "form": shown, "url": _agent_url(agent.name)}
    return render(request, "agents/remove.html", context, status=400 if form.is_bound else 200)


urlpatterns = [
    path("agents", index, name="agents"),
    path("agents/new", add, name="agent-add"),
    path("agents/show", show, name="agent"),
    path("agents/setup", setup, name="agent-setup"),
    path("agents/edit", edit, name="agent-edit"),
    path("agents/rename", rename, name="agent-rename"),
    path("agents/remove", remove, name="agent-remove"),
    path("agents/token", new_token, name="agent-token"),
    path("agents/test", diagnose, name="agent-test"),
    path("agents/follow", follow, name="agent-follow"),
    path("agents/unfollow", unfollow, name="agent-unfollow"),
    path("agents/clear-refusals", clear_refusals, name="agent-clear-refusals"),
    *downloads.routes("agents", ("agent", "url", "watch", "lastEventAt", "sources", "refusedEvents"), _rows),
]

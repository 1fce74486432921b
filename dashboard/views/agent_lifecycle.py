"""The dialogs that rename and remove an agent."""

from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse

from dashboard.access import Request, requires
from dashboard.responses import done, errors_on, form_view, posted
from tasks.queries.agents import agent_named, has_history
from tasks.services import agent_lifecycle


class RenameForm(forms.Form):
    name = forms.CharField(label="New name", widget=forms.TextInput({"autocomplete": "off", "autofocus": True}))


class RemoveForm(forms.Form):
    seen = forms.CharField(widget=forms.HiddenInput)


def _url(name: str) -> str:
    return f"{reverse('agent')}?{urlencode({'agent': name})}"


@requires("admin", every_agent=True)
@form_view
def rename(request: Request) -> HttpResponse:
    old = request.GET.get("agent", "")
    form = RenameForm(posted(request), initial={"name": old})
    if form.is_valid():
        with errors_on(form):
            if agent_lifecycle.rename(request.principal, old, new := form.cleaned_data["name"]):
                messages.success(request, f"Renamed {old} to {new}.")
            return done(request, _url(new))
    agent = agent_named(request.principal.agents, old)
    context = {"agent": agent, "form": form, "url": _url(agent.name)}
    return render(request, "agents/rename.html", context, status=400 if form.errors else 200)


@requires("admin")
@form_view
def remove(request: Request) -> HttpResponse:
    name = request.GET.get("agent", "")
    if (form := RemoveForm(posted(request))).is_valid():
        retired = agent_lifecycle.remove(request.principal, name, form.cleaned_data["seen"]).retired
        messages.success(request, f"Retired {name}. Its tasks are kept." if retired else f"Deleted {name}.")
        return done(request, reverse("agents"))
    agent = agent_named(request.principal.agents, name)
    shown = RemoveForm(initial={"seen": "retire" if (kept := has_history(agent)) else "delete"})
    context = {"agent": agent, "kept": kept, "form": shown, "url": _url(agent.name)}
    return render(request, "agents/remove.html", context, status=400 if form.is_bound else 200)


urlpatterns = [path("agents/rename", rename, name="agent-rename"), path("agents/remove", remove, name="agent-remove")]

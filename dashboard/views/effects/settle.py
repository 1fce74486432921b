"""Undoing one effect, and accepting all that are open. One alone is accepted like any other decision."""

from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.responses import asked_task, finished, form_view
from dashboard.views.confirming import ConfirmForm, explaining_refusals, form_for
from tasks.queries import follow_ups as follow_up_queries
from tasks.rules.follow_ups import COMPENSATION
from tasks.services import acceptance, compensations


@requires("operator")
@form_view
@explaining_refusals
def undo(request: Request) -> HttpResponse:
    view, reference = asked_task(request.GET, request.principal), request.GET.get("effect", "")
    plan = compensations.plan(request.principal, view, reference)
    form, url = form_for(request, ConfirmForm, plan.seen), task_url(view.task.agent, view.task.id)
    if form.is_valid():
        compensations.compensate(request.principal, view.pk, reference, **form.cleaned_data)
        return finished(request, url)
    last = follow_up_queries.latest(view.task, COMPENSATION, reference, request.principal.agents)
    context = {"task": view.task, "url": url, "plan": plan, "last": last, "form": form}
    return render(request, "effects/undo.html", context, status=400 if form.is_bound else 200)


@requires("operator")
@form_view
@explaining_refusals
def accept_all(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    waiting = acceptance.waiting(view.pk)
    form, url = form_for(request, ConfirmForm, waiting.seen), task_url(view.task.agent, view.task.id)
    if form.is_valid():
        acceptance.accept_all(request.principal, view, **form.cleaned_data)
        return finished(request, url)
    title = f"Accept {len(waiting.references):,} of {waiting.total:,} open effects"
    context = {"task": view.task, "url": url, "title": title, "form": form}
    return render(request, "settle/decide.html", context, status=400 if form.is_bound else 200)

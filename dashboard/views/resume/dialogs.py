"""The confirmations of a resume and a redo."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.responses import asked_task, finished, form_view
from dashboard.views.confirming import ConfirmForm, explaining_refusals, form_for
from tasks.queries import follow_ups as follow_up_queries
from tasks.queries.tasks import TaskView
from tasks.rules.follow_ups import REDO, RESUME
from tasks.services import redos, resumes


class AgainForm(ConfirmForm):
    text = forms.CharField(
        label="Note to the agent (optional)", required=False, max_length=20_000, widget=forms.Textarea({"rows": 2})
    )
    field_order = ["text", "reason"]


@requires("operator")
@form_view
@explaining_refusals
def resume(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    plan = resumes.plan(request.principal, view)
    form, ticks = _form(request, plan), set(request.POST.getlist("artifact"))
    if form.is_valid():
        resumes.resume(request.principal, view.pk, ticks=ticks, **form.cleaned_data)
        return finished(request, task_url(view.task.agent, view.task.id))
    if not form.is_bound:
        ticks = {held.tick for held in plan.artifacts if not held.output.tool_call}
    return _ask(request, view, RESUME, form, plan=plan, ticks=ticks)


@requires("operator")
@form_view
@explaining_refusals
def redo(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    plan = redos.plan(request.principal, view)
    form = _form(request, plan)
    if form.is_valid():
        redos.redo(request.principal, view.pk, **form.cleaned_data)
        return finished(request, task_url(view.task.agent, view.task.id))
    return _ask(request, view, REDO, form, plan=plan, left=len(redos.wanted(view)) - len(plan.settles))


def _form(request: Request, plan: resumes.Plan | redos.Plan) -> AgainForm:
    form = form_for(request, AgainForm, plan.seen)
    if not (plan.request and plan.request.parts):
        field = form.fields["text"]
        field.required, field.label = True, "What the agent is to do"
        field.help_text = "The task's own request was never reported, so it cannot be sent again."
    return form


def _ask(request: Request, view: TaskView, kind: str, form: AgainForm, **more: Any) -> HttpResponse:
    task, last = view.task, follow_up_queries.latest(view.task, kind, "", request.principal.agents)
    context = {"task": task, "url": task_url(task.agent, task.id), "form": form, "last": last, **more}
    return render(request, f"resume/{kind}.html", context, status=400 if form.is_bound else 200)

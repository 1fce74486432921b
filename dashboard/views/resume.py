"""Resuming and redoing a task: the two dialogs, and what the task's page shows of them."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.urls import path

from dashboard.access import Request, requires
from dashboard.forms import ConfirmForm
from dashboard.responses import asked_task, end_task_dialog, form_view, posted, task_dialog
from dashboard.wording import Label
from tasks.queries import redos, replacements, resumes, versions
from tasks.queries.follow_ups import describe, last_try, latest
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal
from tasks.rules.follow_ups import COMPENSATION, ORIGIN, REDO, RESUME, stages
from tasks.services import follow_ups

ORIGINS = {RESUME: "resumes", REDO: "is a redo of", COMPENSATION: "was started to undo an effect of"}
STAGES = {
    "requested": Label("{} requested", "info", "pending"),
    "started": Label("{} started", "info", "resume"),
    "completed": Label("{} completed", "good", "completed"),
    "failed": Label("{} failed", "bad", "failed"),
    "canceled": Label("{} canceled", "warn", "canceled"),
    "unconfirmed": Label("{} not confirmed", "warn", "unknown"),
}


class AgainForm(ConfirmForm):
    text = forms.CharField(
        label="Note to the agent (optional)",
        required=False,
        max_length=follow_ups.LONGEST_TEXT,
        widget=forms.Textarea({"rows": 2}),
    )
    field_order = ["text", "reason"]


@requires("operator")
@form_view
def resume(request: Request) -> HttpResponse:
    view, principal = asked_task(request.GET, request.principal), request.principal
    task, plan = view.task, resumes.plan(principal.agents, view)
    form, chosen = _form(request, plan), set(request.POST.getlist("artifact"))
    if form.is_valid():
        sent = follow_ups.resume(principal, task.agent, task.id, artifacts=chosen, **form.cleaned_data)
        return end_task_dialog(request, task, sent)
    if not form.is_bound:
        chosen = {artifact.form_value for artifact in plan.artifacts if artifact.suggested}
    last = last_try(task, RESUME, "", principal.agents)
    return task_dialog(request, "resume/resume.html", task, form, plan=plan, last=last, chosen=chosen)


@requires("operator")
@form_view
def redo(request: Request) -> HttpResponse:
    view, principal = asked_task(request.GET, request.principal), request.principal
    task, plan = view.task, redos.plan(principal.agents, view)
    form = _form(request, plan)
    if form.is_valid():
        return end_task_dialog(request, task, follow_ups.redo(principal, task.agent, task.id, **form.cleaned_data))
    last, left = last_try(task, REDO, "", principal.agents), len(replacements.wanted(view)) - len(plan.settles)
    return task_dialog(request, "resume/redo.html", task, form, plan=plan, last=last, left=left)


def _form(request: Request, plan: resumes.Plan | redos.Plan) -> AgainForm:
    form = AgainForm(posted(request), initial={"seen": plan.seen})
    if not (plan.request and plan.request.parts):
        field = form.fields["text"]
        field.required, field.label = True, "What the agent is to do"
        field.help_text = "The task's own request was never reported, so it cannot be sent again."
    return form


def notices(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task, scope = view.task, principal.agents
    sent = {kind: found for kind in (RESUME, REDO) if (found := latest(task, kind, "", scope))}
    resumable, warned = task.state in replacements.RESUMABLE, bool(replacements.wanted(view))
    other = replacements.taken_over_by(view) if resumable or warned or sent else None
    idle = other is None and not any(found.busy for found in sent.values())
    shown = {found.task.pk for found in sent.values() if found.task}
    origin = next(iter(describe(stages(task, ORIGIN)[-1:], scope)), None)
    replacement = other.task if other and other.pk not in shown and principal.covers(other.task.agent) else None
    return {
        "going_on": {
            "origin": origin and (ORIGINS.get(origin.stage, "follows"), origin),
            "sent": [(_label(kind, found.stage), found) for kind, found in sent.items()],
            "replacement": replacement,
            "can_resume": resumable and idle,
            "can_redo": warned and idle,
        }
    }


def _label(kind: str, stage: str) -> Label:
    label = STAGES.get(stage, STAGES["unconfirmed"])
    return label._replace(text=label.text.format(kind.capitalize()))


def artifact_versions(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    found = versions.of_task(view, principal.agents)
    return {"versions": [(name, held, any(version.current for version in held)) for name, held in found.items()]}


urlpatterns = [path("resume", resume, name="resume"), path("redo", redo, name="redo")]

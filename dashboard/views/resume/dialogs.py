"""The confirmations of a resume and a redo."""

from django import forms
from django.http import HttpResponse

from dashboard.access import Request, requires
from dashboard.responses import asked_task, form_view
from dashboard.views.confirming import ConfirmForm, ask, confirmed, form_for
from tasks.queries import redos, resumes
from tasks.queries.follow_ups import latest
from tasks.rules.follow_ups import REDO, RESUME
from tasks.services import follow_ups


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
        return confirmed(request, task, sent)
    if not form.is_bound:
        chosen = {artifact.form_value for artifact in plan.artifacts if artifact.suggested}
    last = latest(task, RESUME, "", principal.agents)
    return ask(request, "resume/resume.html", task, form, plan=plan, last=last, chosen=chosen)


@requires("operator")
@form_view
def redo(request: Request) -> HttpResponse:
    view, principal = asked_task(request.GET, request.principal), request.principal
    task, plan = view.task, redos.plan(principal.agents, view)
    form = _form(request, plan)
    if form.is_valid():
        return confirmed(request, task, follow_ups.redo(principal, task.agent, task.id, **form.cleaned_data))
    last, left = latest(task, REDO, "", principal.agents), len(redos.wanted(view)) - len(plan.settles)
    return ask(request, "resume/redo.html", task, form, plan=plan, last=last, left=left)


def _form(request: Request, plan: resumes.Plan | redos.Plan) -> AgainForm:
    form = form_for(request, AgainForm, seen=plan.seen)
    if not (plan.request and plan.request.parts):
        field = form.fields["text"]
        field.required, field.label = True, "What the agent is to do"
        field.help_text = "The task's own request was never reported, so it cannot be sent again."
    return form

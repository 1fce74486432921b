"""One decision about one task, in a dialog."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import Request, requires
from dashboard.forms.reason import ReasonForm
from dashboard.links import task_url
from dashboard.responses import asked_task, finished, form_view, problem
from dashboard.views.settle.words import QUESTIONS
from tasks.derived import derive
from tasks.rules import refusals
from tasks.services import decisions

TAKE_BACK = "none"  # A required radio button cannot have an empty value.


class DecisionForm(ReasonForm):
    value = forms.ChoiceField(label="Decision", widget=forms.RadioSelect)
    seen = forms.CharField(widget=forms.HiddenInput)
    field_order = ["value", "reason"]


@requires("operator")
@form_view
def decide(request: Request) -> HttpResponse:
    derive.catch_up(timeout=0.2)
    view = asked_task(request.GET, request.principal)
    kind, subject = request.GET.get("kind", ""), request.GET.get("subject", "")
    url = task_url(view.task.agent, view.task.id)
    try:
        asked = decisions.question(view, kind, subject)
        title, labels = QUESTIONS[kind]
        posted = request.method == "POST"
        offered = [value for value in asked.choices if posted or value != asked.current]
        initial = {"seen": asked.seen, "value": (offered[0] or TAKE_BACK) if len(offered) == 1 else None}
        form = DecisionForm(request.POST if posted else None, initial=initial)
        form.fields["value"].choices = [(value or TAKE_BACK, labels[value]) for value in offered]  # type: ignore[attr-defined]
        if form.is_valid():
            given = form.cleaned_data
            value = "" if given["value"] == TAKE_BACK else given["value"]
            answer = decisions.Answer(view.pk, kind, subject, given["seen"], value)
            decisions.answer(request.principal, [answer], given["reason"])
            return finished(request, url)
    except refusals.Refused as error:
        return problem(request, 409, "Nothing was changed", str(error))
    standing = view.task.decided(kind).get(subject) if asked.current else None
    context = {"task": view.task, "url": url, "title": title, "asked": asked, "standing": standing, "form": form}
    return render(request, "settle/decide.html", context, status=400 if form.is_bound else 200)

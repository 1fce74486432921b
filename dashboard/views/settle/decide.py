"""One decision about one task, in a dialog."""

from django import forms
from django.http import HttpResponse

from dashboard.access import Request, requires
from dashboard.forms.reason import ReasonForm
from dashboard.responses import asked_task, form_view
from dashboard.views.confirming import ask, confirmed, form_for
from tasks.queries.decisions import KINDS, question
from tasks.services import decisions

TAKE_BACK = "none"  # A required radio button cannot have an empty value.


class DecisionForm(ReasonForm):
    value = forms.ChoiceField(label="Decision", widget=forms.RadioSelect)
    seen = forms.CharField(widget=forms.HiddenInput)
    field_order = ["value", "reason"]

    def offer(self, choices: dict[str, str]) -> None:
        self.fields["value"].choices = [(value or TAKE_BACK, text) for value, text in choices.items()]  # type: ignore[attr-defined]
        if len(choices) == 1:
            self.initial["value"] = next(iter(choices)) or TAKE_BACK

    def clean_value(self) -> str:
        return "" if self.cleaned_data["value"] == TAKE_BACK else self.cleaned_data["value"]


@requires("operator")
@form_view
def decide(request: Request) -> HttpResponse:
    view, kind, subject = (
        asked_task(request.GET, request.principal),
        request.GET.get("kind", ""),
        request.GET.get("subject", ""),
    )
    task, asked = view.task, question(view, kind, subject)
    form = form_for(request, DecisionForm, seen=asked.seen)
    form.offer({value: text for value, text in KINDS[kind].choices.items() if form.is_bound or value != asked.value})
    if form.is_valid():
        changed = decisions.decide(request.principal, task.agent, task.id, kind, subject, **form.cleaned_data)
        return confirmed(request, task, changed)
    return ask(request, "settle/decide.html", task, form, title=KINDS[kind].title, asked=asked, standing=asked.current)

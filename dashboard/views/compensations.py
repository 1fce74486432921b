"""The compensating actions that administrators set up to undo side effects."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.urls import path, reverse

from dashboard.access import Request, requires
from dashboard.live import LiveView
from dashboard.responses import end_dialog, errors_on, form_dialog, form_view, posted, whole_number
from dashboard.views import downloads
from tasks.queries import agents, compensations
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.services import compensations as compensation_service


class ActionForm(forms.Form):
    kind = forms.CharField(label="Kind of effect", strip=False, help_text="Exactly as the agent reports it.")
    of_agent = forms.ChoiceField(label="Reported by", required=False)
    to = forms.ChoiceField(label="Send to", help_text="Only agents that have a URL are listed.")
    text = forms.CharField(
        label="Message",
        max_length=compensation_service.LONGEST_MESSAGE,
        widget=forms.Textarea({"rows": 3}),
        help_text="A data part follows it, with the effect's agent, task, kind, key and description.",
    )
    seen = forms.CharField(widget=forms.HiddenInput, required=False, empty_value=None)


class RemoveActionForm(forms.Form):
    seen = forms.CharField(widget=forms.HiddenInput, required=False, empty_value=None)


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    return {"actions": compensations.actions(principal.agents), "watch": set()}


LIVE = LiveView("actions", _load, ["effects/action_table.html"])


@requires("admin", every_agent=True)
@form_view
def set_action(request: Request) -> HttpResponse:
    kind, agent = request.GET.get("kind", ""), request.GET.get("agent", "")
    initial = {"kind": kind, "of_agent": agent, "to": agent, "text": "Undo this side effect."}
    initial["seen"] = compensation_service.NEW
    old = next((a for a in compensations.actions(None) if (a.kind, a.of_agent) == (kind, agent)), None)
    if old:
        initial |= {"to": old.to.name, "text": old.text, "seen": compensation_service.seen_of(old)}
    form = ActionForm(posted(request), initial=initial)
    known = list(agents.visible(None))
    form.fields["of_agent"].choices = [("", "Any agent"), *((a.name, a.name) for a in known)]  # type: ignore[attr-defined]
    form.fields["to"].choices = [("", "Choose an agent"), *((a.name, a.name) for a in known if a.url)]  # type: ignore[attr-defined]
    if form.is_valid():
        # What the form was opened on decides, since the action may have come or gone meanwhile.
        seen = form.cleaned_data["seen"]
        changing = old is not None if seen is None else seen != compensation_service.NEW
        with errors_on(form):
            replaces = (kind, agent) if changing else None
            compensation_service.set_action(request.principal, replaces=replaces, **form.cleaned_data)
            return end_dialog(request, reverse("actions"))
    title = "Change a compensating action" if old else "Name a compensating action"
    return form_dialog(request, form, title, "Save action", reverse("actions"))


@requires("admin", every_agent=True)
@form_view
def remove_action(request: Request) -> HttpResponse:
    pk, actions = whole_number(request.GET, "id") or whole_number(request.POST, "id"), compensations.actions(None)
    if (action := next((action for action in actions if action.pk == pk), None)) is None:
        raise Refused("That action has been removed already.")
    form = RemoveActionForm(posted(request), initial={"seen": compensation_service.seen_of(action)})
    if form.is_valid():
        compensation_service.remove_action(request.principal, action.kind, action.of_agent, **form.cleaned_data)
        return end_dialog(request, reverse("actions"))
    general = next((a for a in actions if action.of_agent and (a.kind, a.of_agent) == (action.kind, "")), None)
    if general:
        then = f"Once it is removed, the action for any agent applies, which goes to {general.to.name}."
    else:
        then = "Once it is removed, the effects that it covers have no Undo."
    text = f"{then} An undo that was already requested is still sent. Its message to {action.to.name}: “{action.text}”"
    title = f"Remove the action for “{action.kind}” of {action.of_agent or 'any agent'}?"
    return form_dialog(request, form, title, "Remove action", reverse("actions"), text)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for action in compensations.actions(principal.agents):
        yield action.kind, action.of_agent or None, action.to.name, action.text, action.by, downloads.time(action.at)


urlpatterns = [
    path("effects/actions", LIVE.as_view("effects/actions.html"), name="actions"),
    path("effects/actions/set", set_action, name="set-action"),
    path("effects/actions/remove", remove_action, name="remove-action"),
    *downloads.routes("actions", ("kind", "reportedBy", "sendTo", "message", "by", "time"), _rows),
]

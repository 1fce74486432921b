"""Import: files of events, by upload."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from dashboard.access import Request, requires
from dashboard.responses import form_view
from tasks.queries import agents
from tasks.rules.refusals import Refused
from tasks.services.imports import import_upload
from tasks.services.validation import checked_name


class AgentForm(forms.Form):
    agent = forms.CharField(
        required=False,
        help_text="For events that name none, as in a saved stream or a GetTask answer. A new name adds an agent.",
        widget=forms.TextInput({"list": "agents", "autocomplete": "off"}),
    )

    def clean_agent(self) -> str | None:
        name = self.cleaned_data["agent"]
        try:
            return checked_name(name) if name else None
        except Refused as error:
            raise forms.ValidationError(f"The agent's {error}.") from None


@requires("admin", every_agent=True)
@form_view
def import_files(request: Request) -> HttpResponse:
    if request.method != "POST":
        return _page(request, AgentForm())
    form, uploads = AgentForm(request.POST), request.FILES.getlist("files")
    if not form.is_valid() or not uploads:
        return _page(request, form, status=400, no_file=not uploads)
    outcomes = [import_upload(request.principal, upload, form.cleaned_data["agent"]) for upload in uploads]
    return _page(request, form, outcomes=outcomes)


def _page(request: Request, form: AgentForm, status: int = 200, **context: Any) -> HttpResponse:
    context |= {"form": form, "agents": agents.names(None, 500), "limit": settings.LIMITS.bytes}
    return render(request, "imports/page.html", context, status=status)


urlpatterns = [path("import", import_files, name="import")]

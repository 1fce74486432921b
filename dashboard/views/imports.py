"""Import: files of events, by upload."""

from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from dashboard.access import Request, requires
from dashboard.responses import form_view
from tasks.rules.refusals import Refused
from tasks.services import agents, audit
from tasks.services.imports import BLOCK, Imported, import_file
from tasks.services.validation import checked_name
from tasks.wire.text import clean

MOST_MESSAGES = 100  # for one file


@dataclass
class Outcome:
    name: str
    imported: Imported = field(default_factory=Imported)
    messages: list[tuple[int, str]] = field(default_factory=list)
    more: int = 0

    def tell(self, line: int, text: str) -> None:
        if len(self.messages) < MOST_MESSAGES:
            self.messages.append((line, text))
        else:
            self.more += 1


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
    return _page(request, form, outcomes=[_import(request, upload, form.cleaned_data["agent"]) for upload in uploads])


def _import(request: Request, upload: UploadedFile, agent: str | None) -> Outcome:
    outcome = Outcome(clean(upload.name or "file"))
    upload.seek(0)
    outcome.imported = import_file(iter(lambda: upload.read(BLOCK), b""), agent, outcome.tell)
    audit.log(request.principal, "file.import", outcome.name, str(outcome.imported))
    return outcome


def _page(request: Request, form: AgentForm, status: int = 200, **context: Any) -> HttpResponse:
    names = agents.visible(None).order_by("name").values_list("name", flat=True)[:500]
    context |= {"form": form, "agents": names, "limit": settings.LIMITS.bytes}
    return render(request, "imports/page.html", context, status=status)


urlpatterns = [path("import", import_files, name="import")]

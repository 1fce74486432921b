"""The audit log. It names the tasks of every agent, so a limited administrator may not read it."""

from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from dashboard.access import Request, requires
from dashboard.responses import problem
from dashboard.views import downloads
from tasks.models.access import AuditEntry
from tasks.rules.access import Principal
from tasks.rules.units import SECOND, Time, rfc3339, to_time
from tasks.services import audit

PAGE = 100


class Search(forms.Form):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)
    action = forms.CharField(required=False, widget=forms.Select)
    since = forms.DateField(label="From (UTC)", required=False, widget=forms.DateInput(attrs={"type": "date"}))
    until = forms.DateField(label="Through (UTC)", required=False, widget=forms.DateInput(attrs={"type": "date"}))
    before = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)

    def entries(self) -> QuerySet[AuditEntry]:
        given = self.cleaned_data
        since = _midnight(given["since"]) if given["since"] else None
        until = _midnight(given["until"]) + 86_400 * SECOND if given["until"] else None
        return audit.search(given["q"], given["action"], since, until)

    def causes(self) -> str:
        return " ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items())


def _midnight(day: date) -> Time:
    return to_time(datetime.combine(day, time(), UTC))


@requires("admin", every_agent=True)
def index(request: Request) -> HttpResponse:
    form = Search(request.GET)
    if not form.is_valid():
        return problem(request, 400, "That search cannot be read", form.causes())
    actions: Any = form.fields["action"].widget
    actions.choices = [("", "Any"), *((action, action) for action in audit.actions())]
    found = audit.page(form.entries(), form.cleaned_data["before"], PAGE + 1)
    context = {"form": form, "entries": found[:PAGE], "older": found[PAGE - 1].pk if len(found) > PAGE else None}
    return render(request, "people/audit.html", context)


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    form = Search(params)
    if not form.is_valid():
        raise BadRequest(form.causes())
    audit.log(principal, "audit.export", detail={name: value for name, value in form.cleaned_data.items() if value})
    return (
        (rfc3339(entry.at), entry.actor, entry.actor_key, entry.action, entry.subject, entry.detail)
        for entry in audit.every(form.entries())
    )


COLUMNS = ("time", "actor", "actorKey", "action", "subject", "detail")
DOWNLOADS = downloads.routes("audit", COLUMNS, _rows, "admin", every_agent=True)

"""The audit log. It names the tasks of every agent, so a limited administrator may not read it."""

from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path

from dashboard.access import Request, requires
from dashboard.views import downloads
from tasks.queries.audit import AuditFilters, actions
from tasks.rules.access import Principal
from tasks.rules.units import rfc3339
from tasks.services import audit

PAGE = 100


@requires("admin", every_agent=True)
def index(request: Request) -> HttpResponse:
    form = AuditFilters(request.GET)
    select: Any = form.fields["action"].widget
    select.choices = [("", "Any"), *((action, action) for action in actions())]
    entries, older = form.page(request.GET.get("before"), PAGE)
    return render(request, "people/audit.html", {"form": form, "entries": entries, "older": older})


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    return (
        (rfc3339(entry.at), entry.actor, entry.actor_key, entry.action, entry.subject, entry.detail)
        for entry in audit.download(principal, AuditFilters(params))
    )


COLUMNS = ("time", "actor", "actorKey", "action", "subject", "detail")
urlpatterns = [
    path("audit", index, name="audit"),
    *downloads.routes("audit", COLUMNS, _rows, "admin", every_agent=True),
]

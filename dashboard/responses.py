"""The answers that all pages give."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from tasks.derived import freshness
from tasks.queries.tasks import TaskView, get_task
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused

form_view = require_http_methods(["GET", "HEAD", "POST"])


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data. It is None on a GET, which leaves the form unbound."""
    return request.POST if request.method == "POST" else None


def problem(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    """Say why a request could not be met: in a dialog if htmx asked, else on a page."""
    response = render(request, "components/problem.html", {"title": title, "detail": detail}, status=status)
    response["HX-Retarget"], response["HX-Reswap"] = "#dialog", "innerHTML"
    return response


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Show a service's refusal of what was entered on the form, so that it can be corrected. Others pass on."""
    try:
        yield
    except Refused as error:
        if error.status != INVALID:
            raise
        form.add_error(None, str(error))


def done(request: HttpRequest, url: str) -> HttpResponse:
    """End a dialog at `url`. A page that is already there is live, and needs no reload."""
    htmx = HtmxDetails(request)
    if not htmx:
        return redirect(url)
    return HttpResponse() if htmx.current_url_abs_path == url else HttpResponseClientRedirect(url)


def finished(request: HttpRequest, otherwise: str) -> HttpResponse:
    """End a dialog on the page that opened it, or at `otherwise` if it was a page of its own."""
    return done(request, HtmxDetails(request).current_url_abs_path or otherwise)


def asked_task(params: QueryDict, principal: Principal) -> TaskView:
    """The task that `?agent=&task=` names. One outside the viewer's scope is as unknown as any other."""
    view = get_task(params.get("agent", ""), params.get("task", ""), principal.agents, freshness.for_page)
    if view is None:
        raise Http404
    return view


def whole_number(params: QueryDict, name: str) -> int | None:
    text = params.get(name, "")
    if text and not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise BadRequest(f"{name} must be a whole number")
    return int(text) if text else None

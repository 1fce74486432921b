"""What all views share: reading a request, showing a form, closing a dialog, reporting a problem."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from dashboard.links import task_url
from tasks.derived import freshness
from tasks.queries.tasks import TaskView, get_task
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.task import Task

form_view = require_http_methods(["GET", "HEAD", "POST"])


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data. It is None on a GET, which leaves the form unbound."""
    return request.POST if request.method == "POST" else None


def form_page(request: HttpRequest, template: str, form: forms.BaseForm | None, **context: Any) -> HttpResponse:
    """Show a form. One that was posted and is shown again was not accepted, so the status is then 400."""
    return render(request, template, {"form": form, **context}, status=400 if form and form.is_bound else 200)


def form_dialog(
    request: HttpRequest, form: forms.BaseForm | None, title: str, action: str, url: str, text: str = ""
) -> HttpResponse:
    """A form that needs no template of its own. `action` labels its button, and `url` is the way back."""
    return form_page(request, "components/dialog_form.html", form, title=title, action=action, url=url, text=text)


def task_dialog(request: HttpRequest, template: str, task: Task, form: forms.BaseForm, **context: Any) -> HttpResponse:
    """A form about one task. The way back is the task's page, unless `context` has another `url`."""
    return form_page(request, template, form, **{"task": task, "url": task_url(task.agent, task.id), **context})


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


def end_dialog_at(request: HttpRequest, url: str) -> HttpResponse:
    """End a dialog at `url`. A page that is already there is live, and needs no reload."""
    htmx = HtmxDetails(request)
    if not htmx:
        return redirect(url)
    return HttpResponse() if htmx.current_url_abs_path == url else HttpResponseClientRedirect(url)


def end_dialog(request: HttpRequest, otherwise: str) -> HttpResponse:
    """End a dialog on the page that opened it, or at `otherwise` if it was a page of its own."""
    return end_dialog_at(request, HtmxDetails(request).current_url_abs_path or otherwise)


def end_task_dialog(request: HttpRequest, task: Task, changed: int) -> HttpResponse:
    """End a dialog about a task. If nothing changed, say so: only the API takes a repeat silently."""
    if not changed:
        raise Refused("That was asked for already, so things have changed since you looked. Look again.")
    return end_dialog(request, task_url(task.agent, task.id))


def asked_task(params: QueryDict, principal: Principal) -> TaskView:
    """The task that `?agent=&task=` names. One outside the viewer's scope is as unknown as any other."""
    view = get_task(params.get("agent", ""), params.get("task", ""), principal.agents, freshness.for_page)
    if view is None:
        raise Http404
    return view


def attachment(filename: str) -> dict[str, str]:
    """The header of a download. The name must be one of ours, since it is not escaped."""
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def is_whole_number(text: str) -> bool:
    """Digits only, and few enough to fit a database integer."""
    return text.isascii() and text.isdigit() and len(text) <= 18


def whole_number(params: QueryDict, name: str) -> int | None:
    text = params.get(name, "")
    if text and not is_whole_number(text):
        raise BadRequest(f"{name} must be a whole number")
    return int(text) if text else None

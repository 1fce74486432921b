"""Erasing one task's content."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from dashboard.access import Request, requires
from dashboard.forms import ReasonForm
from dashboard.links import task_url
from dashboard.responses import asked_task, done, errors_on, form_view, posted
from tasks.services import erasure


@requires("admin")
@form_view
def erase(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    url = task_url(view.task.agent, view.task.id)
    form = ReasonForm(posted(request))
    form.fields["reason"].help_text = "Kept with your name, as the record of the erasure."
    if form.is_valid():
        with errors_on(form):
            reason = form.cleaned_data["reason"]
            if not erasure.erase(request.principal, view.task.agent, view.task.id, reason).still_in_files:
                return done(request, url)
            form.add_error(None, erasure.STILL_IN_FILES)
    context = {"task": view.task, "url": url, "form": form}
    return render(request, "settle/erase.html", context, status=400 if form.is_bound else 200)


urlpatterns = [path("erase", erase, name="erase")]

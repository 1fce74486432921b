"""Erasing one task's content."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from dashboard.access import Request, requires
from dashboard.forms.reason import ReasonForm
from dashboard.links import task_url
from dashboard.responses import asked_task, done, form_view
from tasks.services import erasure


@requires("admin")
@form_view
def erase(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    url = task_url(view.task.agent, view.task.id)
    form = ReasonForm(request.POST if request.method == "POST" else None)
    form.fields["reason"].help_text = "Kept with your name, as the record of the erasure."
    if form.is_valid():
        try:
            erasure.erase(request.principal, view.pk, form.cleaned_data["reason"])
            return done(request, url)
        except erasure.StillInFiles as error:
            form.add_error(None, str(error))
    context = {"task": view.task, "url": url, "form": form}
    return render(request, "settle/erase.html", context, status=400 if form.is_bound else 200)


urlpatterns = [path("erase", erase, name="erase")]

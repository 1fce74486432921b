"""Erasing one task's content."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_http_methods

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.views import asked_task, done
from dashboard.views.settle.decide import ReasonForm
from tasks.store.keeping import erasure


@requires("admin")
@require_http_methods(["GET", "HEAD", "POST"])
def erase(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    url = task_url(view.task.agent, view.task.id)
    form = ReasonForm(request.POST if request.method == "POST" else None)
    form.fields["reason"].help_text = "Kept with your name, as the record of the erasure."
    if form.is_valid():
        erasure.erase(request.principal, view.pk, form.cleaned_data["reason"])
        return done(request, url)
    context = {"task": view.task, "url": url, "form": form}
    return render(request, "settle/erase.html", context, status=400 if form.is_bound else 200)


urlpatterns = [path("erase", erase, name="erase")]

"""Erasing one task's content."""

from django.http import HttpResponse
from django.urls import path

from dashboard.access import Request, requires
from dashboard.forms import ReasonForm
from dashboard.links import task_url
from dashboard.responses import asked_task, end_dialog_at, errors_on, form_view, posted, task_dialog
from tasks.services import erasure


@requires("admin")
@form_view
def erase(request: Request) -> HttpResponse:
    task = asked_task(request.GET, request.principal).task
    form = ReasonForm(posted(request))
    form.fields["reason"].help_text = "Kept with your name, as the record of the erasure."
    if form.is_valid():
        with errors_on(form):
            if not erasure.erase(request.principal, task.agent, task.id, form.cleaned_data["reason"]).still_in_files:
                return end_dialog_at(request, task_url(task.agent, task.id))
            form.add_error(None, erasure.STILL_IN_FILES)
    return task_dialog(request, "settle/erase.html", task, form)


urlpatterns = [path("erase", erase, name="erase")]

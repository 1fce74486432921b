"""What an operator can do about a cancel that gets no end. None of it sets a state."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from dashboard.access import Request, requires
from dashboard.forms import ReasonForm
from dashboard.links import task_url
from dashboard.responses import asked_task, form_view, posted, task_dialog
from dashboard.views.cancel.confirm import no_url_as_conflict, stay
from tasks import clock
from tasks.services import tracking


@requires("operator")
@require_POST
def ask(request: Request) -> HttpResponse:
    task = asked_task(request.GET, request.principal).task
    with no_url_as_conflict():
        tracking.ask_now(request.principal, task.agent, task.id)
    return stay(request, task_url(task.agent, task.id))


@requires("operator")
@form_view
def stop_tracking(request: Request) -> HttpResponse:
    task = asked_task(request.GET, request.principal).task
    form = ReasonForm(posted(request))
    form.fields["reason"].help_text = "Kept with your name."
    form.fields["reason"].widget.attrs["data-focus"] = True
    if form.is_valid():
        tracking.stop_tracking(request.principal, task.agent, task.id, form.cleaned_data["reason"])
        return stay(request, task_url(task.agent, task.id))
    return task_dialog(request, "cancel/stop_tracking.html", task, form, now=clock.now())


@requires("operator")
@require_POST
def resume_tracking(request: Request) -> HttpResponse:
    task = asked_task(request.GET, request.principal).task
    tracking.resume_tracking(request.principal, task.agent, task.id)
    return stay(request, task_url(task.agent, task.id))

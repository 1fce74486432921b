"""What an operator can do about a cancel that gets no end. None of it sets a state."""

from collections.abc import Callable

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.responses import asked_task, form_view, problem
from dashboard.views.cancel.offer import stay
from tasks import clock
from tasks.queries.tasks import TaskView
from tasks.services import audit, cancels, tracking


class StopForm(forms.Form):
    reason = forms.CharField(
        max_length=1000,
        widget=forms.Textarea({"rows": 2, "data-focus": True}),
        help_text="Kept with your name.",
        error_messages={"required": "Give a reason, so that others can tell why nobody is asking."},
    )


@requires("operator")
@require_POST
def ask(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    return _act(request, view, "task.ask", lambda: tracking.ask_now(view.pk))


@requires("operator")
@form_view
def stop_tracking(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    task, form = view.task, StopForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        by, reason = request.principal.name, form.cleaned_data["reason"]
        return _act(request, view, "tracking.stop", lambda: tracking.stop_tracking(view.pk, by, reason), reason)
    context = {"task": task, "url": task_url(task.agent, task.id), "form": form, "now": clock.now()}
    return render(request, "cancel/stop_tracking.html", context, status=400 if form.is_bound else 200)


@requires("operator")
@require_POST
def resume_tracking(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    return _act(request, view, "tracking.resume", lambda: tracking.resume_tracking(view.pk, request.principal.name, ""))


def _act(request: Request, view: TaskView, action: str, act: Callable[[], None], reason: str = "") -> HttpResponse:
    task = view.task
    try:
        with transaction.atomic():
            act()
            audit.log(request.principal, action, f"{task.agent}/{task.id}", reason)
    except cancels.CannotCancel as error:
        return problem(request, 409, "Nothing was changed", str(error))
    return stay(request, task_url(task.agent, task.id))

"""What the dialogs for a decision, an undo, a resume and a redo share."""

from typing import Any, TypeVar

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import Request
from dashboard.forms import ReasonForm
from dashboard.links import task_url
from dashboard.responses import finished, posted
from tasks.rules.refusals import Refused
from tasks.rules.task import Task

Form = TypeVar("Form", bound=ReasonForm)


def form_for(request: Request, kind: type[Form], **initial: Any) -> Form:
    return kind(posted(request), initial=initial)


def ask(request: Request, template: str, task: Task, form: forms.Form, **more: Any) -> HttpResponse:
    context = {"task": task, "url": task_url(task.agent, task.id), "form": form, **more}
    return render(request, template, context, status=400 if form.is_bound else 200)


def confirmed(request: Request, task: Task, changed: int) -> HttpResponse:
    """Closes the dialog. A script may repeat itself silently, but a person is told."""
    if not changed:
        raise Refused("That was asked for already, so things have changed since you looked. Look again.")
    return finished(request, task_url(task.agent, task.id))

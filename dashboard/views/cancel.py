"""Asking an agent to cancel a task: the confirmation, and the request."""

import secrets
from heapq import nsmallest
from itertools import islice
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_http_methods

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.views import asked_task, done, problem
from tasks import clock
from tasks.rules.artifacts import status_if_stopped
from tasks.store import audit, derive, detail, outbox
from tasks.store.impact import impact
from tasks.store.queries import Scope, TaskView, refs, views

MOST_NAMED = 6


class CancelForm(forms.Form):
    reason = forms.CharField(
        max_length=1000,
        widget=forms.Textarea({"rows": 2, "data-focus": True}),
        help_text="Kept with your name, and sent to the agent.",
        error_messages={"required": "Give a reason, so that others can tell why it was stopped."},
    )
    nonce = forms.CharField(max_length=64, required=False, widget=forms.HiddenInput)  # One form is one request.


@requires("operator")
@require_http_methods(["GET", "HEAD", "POST"])
def cancel(request: Request) -> HttpResponse:
    principal = request.principal
    view = asked_task(request.GET, principal)
    task, url = view.task, task_url(view.task.agent, view.task.id)
    form = CancelForm(request.POST if request.method == "POST" else None, initial={"nonce": secrets.token_urlsafe()})
    if form.is_valid():
        reason, nonce = form.cleaned_data["reason"], form.cleaned_data["nonce"] or None
        try:
            attempt = outbox.request_cancel(task.agent, task.id, principal.name, reason, nonce)
        except outbox.CannotCancel as error:
            return problem(request, 409, "No cancel was requested", str(error))
        if not attempt.repeat:
            audit.log(principal, "cancel.request", f"{task.agent}/{task.id}", reason)
        return done(request, url)
    if task.ended_at is not None:
        return problem(request, 409, "This task has ended", f"It is {task.state}, so there is nothing to cancel.")
    if not detail.has_url(task.agent):
        cause = f"No URL is registered for {task.agent}. An administrator can add one on the Agents page."
        return problem(request, 409, "A cancel cannot be sent", cause)
    context = {"view": view, "task": task, "url": url, "form": form, **consequences(view, principal.agents)}
    return render(request, "cancel/confirm.html", context | {"now": clock.now()}, status=400 if form.is_bound else 200)


def consequences(view: TaskView, scope: Scope) -> dict[str, Any]:
    derive.catch_up(timeout=0.2)
    task, at_risk = view.task, impact(view.pk)
    nearest = nsmallest(MOST_NAMED, at_risk, key=lambda pk: (at_risk[pk].depth, pk))
    named, seen = refs(nearest, scope), {other.pk: other.task for other in views(nearest, scope)}
    surviving = islice(task.artifacts.items(), MOST_NAMED)
    return {
        "artifacts": [(output.name or id, output, status_if_stopped(task, output)) for id, output in surviving],
        "more_artifacts": max(0, len(task.artifacts) - MOST_NAMED),
        "dependents": [(named[pk], seen.get(pk), at_risk[pk]) for pk in nearest],
        "dependents_total": len(at_risk),
        "more_dependents": len(at_risk) - len(nearest),
    }


urlpatterns = [path("cancel", cancel, name="cancel")]

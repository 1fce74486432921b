"""The confirmation for one task: all that a cancel would touch, and which other tasks to include."""

from itertools import islice
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.responses import asked_task, done, form_view, problem
from dashboard.views.cancel.lists import UNFOLDED, listed
from dashboard.views.cancel.offer import CancelForm, no_url_as_conflict, stay
from dashboard.views.settle.words import POLICIES
from tasks import clock
from tasks.derived import freshness
from tasks.models.bulk import BulkCancel
from tasks.queries import detail, policies, spending
from tasks.queries.cancels import attempts, effects_so_far, related
from tasks.queries.tasks import TaskView
from tasks.rules.access import Scope
from tasks.rules.artifacts import status_if_stopped
from tasks.services import cancels

MOST_ARTIFACTS = 6
FEW = 5  # past cancels; from fewer, nothing is "usual"


@requires("operator")
@form_view
def cancel(request: Request) -> HttpResponse:
    agent, task_id = request.GET.get("agent", ""), request.GET.get("task", "")
    form = CancelForm(request, ascii((agent, task_id)))
    if form.is_valid():
        reason, others = form.cleaned_data["reason"], form.included("delegate", "dependent")
        with no_url_as_conflict():
            stored = cancels.request_cancel(request.principal, agent, task_id, reason, form.offer.key, others).stored
        if isinstance(stored, BulkCancel):
            return done(request, reverse("bulk-cancel", args=[stored.pk]))
        return stay(request, task_url(agent, task_id))
    view = asked_task(request.GET, request.principal)
    task = view.task
    if task.ended_at is not None:
        return problem(request, 409, "This task has ended", f"It is {task.state}, so there is nothing to cancel.")
    if not detail.has_url(task.agent):
        cause = f"No URL is registered for {task.agent}. An administrator can add one on the Agents page."
        return problem(request, 409, "A cancel cannot be sent", cause)
    context = {"view": view, "task": task, "url": task_url(task.agent, task.id), "now": clock.now()}
    context |= consequences(view, request.principal.agents, form)
    return render(request, "cancel/confirm.html", context, status=400 if form.is_bound else 200)


def consequences(view: TaskView, scope: Scope, form: CancelForm) -> dict[str, Any]:
    freshness.for_page()
    task = view.task
    delegated, depths, running_delegates, running_dependents = related(view.pk, scope)
    tickable = set(running_dependents.pks)
    dependents = sorted(depths, key=lambda pk: (pk not in tickable, depths[pk], pk))
    surviving = islice(task.artifacts.items(), MOST_ARTIFACTS)
    past = spending.forecast(task.agent, but=view.pk)
    effects_total, effects = effects_so_far([view.pk], UNFOLDED)
    return {
        **form.showing({"delegate": running_delegates.pks, "dependent": running_dependents.pks}),
        "policy": (policy := policies.of_type(task.type)) and POLICIES[policy.policy],
        "delegated": delegated,
        "delegates": listed(delegated.running, scope, delegated.depths, *running_delegates),
        "dependents": listed(dependents, scope, depths, *running_dependents),
        "past": past,
        "few": past.times.sample < FEW,
        "effects": effects,
        "effects_total": effects_total,
        "artifacts": [(output.name or id, output, status_if_stopped(task, output)) for id, output in surviving],
        "more_artifacts": max(0, len(task.artifacts) - MOST_ARTIFACTS),
        "still_sending": any(attempt.open for attempt in attempts(view.pk)),
    }

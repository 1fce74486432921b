"""The confirmation for one task: all that a cancel would touch, and which other tasks to include."""

from itertools import islice
from typing import Any

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from dashboard.access import Request, requires
from dashboard.links import task_url
from dashboard.responses import asked_task, problem
from dashboard.views.cancel.lists import UNFOLDED, listed
from dashboard.views.cancel.offer import CancelForm, request_all, stay
from tasks import clock
from tasks.derived import derive
from tasks.queries import delegates, detail
from tasks.queries.consequences import effects_so_far
from tasks.queries.impact import impact
from tasks.queries.tasks import TaskView
from tasks.rules.access import Scope
from tasks.rules.artifacts import status_if_stopped
from tasks.services import audit, bulk_cancels, cancels

MOST_ARTIFACTS = 6


@requires("operator")
@require_http_methods(["GET", "HEAD", "POST"])
def cancel(request: Request) -> HttpResponse:
    view = asked_task(request.GET, request.principal)
    task, form = view.task, CancelForm(request, view.pk)
    if form.is_valid():
        return _request(request, view, form)
    if task.ended_at is not None:
        return problem(request, 409, "This task has ended", f"It is {task.state}, so there is nothing to cancel.")
    if not detail.has_url(task.agent):
        cause = f"No URL is registered for {task.agent}. An administrator can add one on the Agents page."
        return problem(request, 409, "A cancel cannot be sent", cause)
    context = {"view": view, "task": task, "url": task_url(task.agent, task.id), "now": clock.now()}
    context |= consequences(view, request.principal.agents, form)
    return render(request, "cancel/confirm.html", context, status=400 if form.is_bound else 200)


def _request(request: Request, view: TaskView, form: CancelForm) -> HttpResponse:
    principal, task, key = request.principal, view.task, form.offer.key
    others = form.included("delegate", "dependent")
    # A form that was sent once stands as it was, whatever is ticked the second time.
    if bulk_cancels.with_key(key) or (others and not bulk_cancels.is_used(key, view.pk)):
        return request_all(request, form, {view.pk: "task", **others}, "A task, and others that were ticked with it")
    reason = form.cleaned_data["reason"]
    try:
        with transaction.atomic():
            if not cancels.request_cancel(task.agent, task.id, principal.name, reason, key or None).repeat:
                audit.log(principal, "cancel.request", f"{task.agent}/{task.id}", reason)
    except cancels.CannotCancel as error:
        return problem(request, 409, "No cancel was requested", str(error))
    return stay(request, task_url(task.agent, task.id))


def consequences(view: TaskView, scope: Scope, form: CancelForm) -> dict[str, Any]:
    derive.catch_up(timeout=0.2)
    task, delegated = view.task, delegates.of([view.pk], scope)
    depths = {pk: warned.depth for pk, warned in impact(view.pk, scope).items()}
    working, resting = (
        bulk_cancels.running(delegated.running, scope),
        bulk_cancels.running(depths.keys() - delegated.depths, scope),
    )
    tickable = set(resting.pks)
    dependents = sorted(depths, key=lambda pk: (pk not in tickable, depths[pk], pk))
    surviving = islice(task.artifacts.items(), MOST_ARTIFACTS)
    effects_total, effects = effects_so_far([view.pk], UNFOLDED)
    return {
        **form.showing({"delegate": working.pks, "dependent": resting.pks}),
        "delegated": delegated,
        "delegates": listed(delegated.running, scope, delegated.depths, *working),
        "dependents": listed(dependents, scope, depths, *resting),
        "effects": effects,
        "effects_total": effects_total,
        "artifacts": [(output.name or id, output, status_if_stopped(task, output)) for id, output in surviving],
        "more_artifacts": max(0, len(task.artifacts) - MOST_ARTIFACTS),
        "still_sending": any(attempt.open for attempt in cancels.attempts(view.pk)),
    }

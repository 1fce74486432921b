"""The panels of a task's page about an overdue cancel and about its delegates."""

from typing import Any

from django.http import QueryDict

from dashboard.views.cancel.lists import listed
from tasks.queries import bulk_cancels, cancels, delegates, tracking
from tasks.queries.tasks import TaskView
from tasks.rules import lifecycle
from tasks.rules.access import Principal

MOST_BULK_CANCELS = 3


def follow_up(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task = view.task
    context: dict[str, Any] = {"bulk_cancels": bulk_cancels.including(view.pk, MOST_BULK_CANCELS)}
    stopped = task.ended_at is None and lifecycle.is_stopped(task)
    if stopped or any(check.name == "cancel_overdue" for check in view.checks):
        context["tracking"] = tracking.status(view.pk)
        context["tracking_stopped"] = task.decided(lifecycle.TRACKING)[""] if stopped else None
    return context


def delegated(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    if not delegates.has_any(view.task):
        return {}
    found = delegates.of([view.pk], principal.agents)
    running_first = list(dict.fromkeys([*found.running, *found.depths]))
    return {
        "delegated": found,
        "delegates": listed(running_first, principal.agents, found.depths),
        "delegates_reachable": cancels.running(found.running, principal.agents).any_reachable,
    }

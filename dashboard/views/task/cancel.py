"""The panels about a task's cancel: the window, each request and its answer, tracking, and the delegates."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.http import QueryDict

from dashboard import wording
from dashboard.views.cancel.lists import listed
from dashboard.views.spend import words
from tasks.models.outbox import Attempt, Result
from tasks.queries import bulk_cancels, cancels, delegate_costs, delegates, detail, tracking
from tasks.queries.tasks import TaskView
from tasks.rules import calls, lifecycle, tally
from tasks.rules.access import Principal
from tasks.rules.events import CancelRequest
from tasks.rules.tally import Tally
from tasks.rules.task import ASKED_AGAIN, TRACKING, Decided, Task
from tasks.rules.units import SECOND, Time

MOST_REQUESTS = 20
MOST_BULK_CANCELS = 3


class Request(NamedTuple):
    at: Time
    by: str | None
    reason: str | None
    attempt: Attempt | None  # None: another client's, so its answer went there
    again: Sequence[Decided] = ()  # who asked again while it was being sent, and why

    @property
    def tone(self) -> str:
        if self.attempt is None or self.attempt.result == Result.UNNEEDED:
            return "neutral"
        if self.attempt.result == Result.ACCEPTED:
            return "info"
        return "warn" if self.attempt.open else "bad"


def status(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task = view.task
    context: dict[str, Any] = {"can_reach": task.ended_at is None and detail.has_url(task.agent)}
    if task.outcome is None:
        return context
    context["asked"] = asked = _requests(view)
    context["last_asked"] = asked[-1] if asked else None
    context["left"] = Counter(wording.artifact_status(task, id, view.cut_copies) for id in task.artifacts)
    context["left"]["cut"] += context["left"]["copy"]
    context["left"]["unknown"] += context["left"]["unverified"]
    context["warned_total"] = detail.warned_by(view.pk, principal.agents)
    if task.requested_at is not None and task.ended_at is not None:
        context["window_length"] = task.ended_at - task.requested_at
        context["short_window"] = context["window_length"] < SECOND
    theirs = Tally()
    if task.window is not None and delegates.has_any(task):
        theirs = delegate_costs.since({view.pk: tally.moment(task)}, principal.agents).get(view.pk, theirs)
    context["delegates_spent"] = words.delegates(theirs)
    context["outlived"] = any(check.name == "delegate_outlived_cancel" for check in view.checks)
    context["spent_after"] = wording.part_spend(task, "after") if any(e.after for e in task.ledgers.values()) else ""
    context["dearest"] = _dearest(task, theirs) if task.ended_at is not None else set()
    return context


def _dearest(task: Task, theirs: Tally) -> set[str]:
    """The figure of the headline that cost the most, in each currency."""
    missing, found = calls.estimate(task).missing.money, set()
    for currency in {*task.ledgers, *missing, *theirs.currencies}:
        own, spent = task.ledgers.get(currency), theirs.money.get(currency, {})
        costs = {
            "window": own.window + own.uncertain if own and task.requested_at is not None else 0,
            "after": own.after if own else 0,
            "delegates": spent.get("window", 0) + spent.get("uncertain", 0),
            "estimate": missing.get(currency, 0),
        }
        if any(costs.values()):
            found.add(max(costs, key=costs.__getitem__))
    return found


def requests(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task = view.task
    last = task.last_requested_at
    if last is None or last == task.requested_at:
        return {}
    return {
        "since_last": wording.window_spend(detail.as_if_requested_at(view, last)),
        "since_last_length": None if task.ended_at is None else task.ended_at - last,
    }


def _requests(view: TaskView) -> list[Request]:
    attempts = cancels.attempts(view.pk)
    ours = {attempt.request_id for attempt in attempts}
    again = defaultdict(list)
    for made in view.task.decisions:
        if made.decision.kind == ASKED_AGAIN:
            again[made.decision.subject].append(made)
    asked = [Request(a.requested_at, a.by, a.reason, a, again[a.request_id][-MOST_REQUESTS:]) for a in attempts]
    for event in detail.cancel_requests(view, MOST_REQUESTS):
        if event.id not in ours and isinstance(event.body, CancelRequest):
            asked.append(Request(event.at or 0, event.body.by, event.body.reason, None))
    return sorted(asked, key=lambda request: request.at)[-MOST_REQUESTS:]


def follow_up(view: TaskView, principal: Principal, params: QueryDict) -> dict[str, Any]:
    task = view.task
    context: dict[str, Any] = {"bulk_cancels": bulk_cancels.including(view.pk, MOST_BULK_CANCELS)}
    stopped = task.ended_at is None and lifecycle.is_stopped(task)
    if stopped or any(check.name == "cancel_overdue" for check in view.checks):
        context["tracking"] = tracking.status(view.pk)
        context["tracking_stopped"] = task.decided(TRACKING)[""] if stopped else None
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

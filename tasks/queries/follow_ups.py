"""Follow-ups: the undos, resumes and redos that operators send. How each stands, and whether one can be sent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Q

from tasks.models.log import TaskRow
from tasks.models.outbox import UNCONFIRMED, Attempt
from tasks.queries import detail
from tasks.queries.tasks import Ref, TaskWarning
from tasks.queries.visibility import can_see
from tasks.rules.access import Scope
from tasks.rules.follow_ups import UNDER_WAY, named, rivals, stage, stages, tries
from tasks.rules.refusals import Refused, no_url
from tasks.rules.task import Decided, Task


class FollowUp(NamedTuple):
    """The latest stage of one, as a reader may see it."""

    decided: Decided
    stage: str
    task: Ref | None  # the one that it started
    state: str  # of that task
    delivery: str  # what the outbox says while it is being sent
    problem: str
    busy: bool  # False for one that is "under way" only in an imported log


class Draft(NamedTuple):
    """A follow-up that is ready to be sent."""

    agent: str
    message: dict[str, Any]
    seen: str  # that of the plan that it was made from
    about: str = ""  # for the history and the audit entry
    declares: Sequence[dict[str, Any]] = ()  # `consumed` bodies, recorded for the task that it starts
    settles: Sequence[TaskWarning] = ()  # these become "redone" once that task completes


def describe(latest: Sequence[Decided], scope: Scope) -> list[FollowUp]:
    if not latest:
        return []
    tasks = TaskRow.objects.filter(a2a_id__among={name[1] for entry in latest if (name := named(entry))})
    known = {row[:2]: row[2:] for row in tasks.values_list("agent__name", "a2a_id", "pk", "state")}
    ids = {entry.decision.detail.get("messageId", "") for entry in latest}
    live = Attempt.objects.filter(Q(open=True) | Q(awaits_end=True), request_id__among=ids).defer("message")
    attempts = {attempt.request_id: attempt for attempt in live}
    doubted = set(Attempt.objects.filter(UNCONFIRMED, request_id__among=ids).values_list("request_id", flat=True))
    found = []
    for entry in latest:
        told, name = entry.decision.detail, named(entry)
        attempt = attempts.get(told.get("messageId", ""))
        pk, state = known.get(name, (None, "")) if name else (None, "")
        task, problem = name and Ref(pk, *name), told.get("problem") or (attempt.detail if attempt and not name else "")
        # The first release recorded a canceled one as failed.
        reached = "canceled" if (stage(entry), state) == ("failed", "canceled") else stage(entry)
        if reached == "failed" and told.get("messageId") in doubted:  # And so it did one that met a 5xx.
            reached = "unconfirmed"
        if not can_see(scope, told.get("agent", "")):
            task, state, problem = name and Ref(pk, None, None, hidden=True), "", ""
        delivery = attempt.label if attempt and attempt.open else ""
        found.append(FollowUp(entry, reached, task, state, delivery, problem, attempt is not None))
    return found


def latest(task: Task, kind: str, subject: str, scope: Scope) -> FollowUp | None:
    return next(iter(describe(stages(task, kind, subject)[-1:], scope)), None)


def last_try(task: Task, kind: str, subject: str, scope: Scope) -> FollowUp | None:
    """The latest request for the same work, whether it was a resume or a redo."""
    return next(iter(describe(tries(task, kind, subject)[-1:], scope)), None)


def check_sendable(scope: Scope, task: Task, kind: str, subject: str, agent: str) -> None:
    for rival in rivals(kind):
        if (last := latest(task, rival, subject, None)) and last.stage in UNDER_WAY and last.busy:
            which = "this" if rival == kind else "a"
            raise Refused(f"{last.decided.decision.by} has already asked for {which} {rival}, and it is under way.")
    if not can_see(scope, agent):
        raise Refused(f"The {kind} would go to an agent outside your access.")
    if not detail.has_url(agent):
        raise Refused(str(no_url(agent)))

"""Plans a redo: a warned task's request, sent again against the tasks that replaced those it rested on."""

from typing import Any, NamedTuple

from tasks.queries import follow_ups, replacements, resume_payload
from tasks.queries.follow_ups import Draft
from tasks.queries.replacements import Swap
from tasks.queries.resume_payload import Artifact
from tasks.queries.tasks import TaskView, TaskWarning
from tasks.rules.access import Scope
from tasks.rules.digests import digest
from tasks.rules.follow_ups import REDO, tries
from tasks.rules.refusals import Refused
from tasks.wire.requests import Request


class Plan(NamedTuple):
    request: Request | None
    swaps: list[Swap]
    settles: list[TaskWarning]
    copies: dict[tuple[str, str], Artifact | None]  # for each (task, artifact) copied into the request, its new version
    seen: str  # sent with the form and checked when it comes back


def plan(scope: Scope, view: TaskView) -> Plan:
    if not replacements.wanted(view):
        raise Refused("The task has no warning that calls for a redo.")
    follow_ups.check_sendable(scope, view.task, REDO, "", view.task.agent)
    replacements.check_not_taken_over(view)
    request, (swaps, settles, obstacle, _) = resume_payload.request_of(view), replacements.find_swaps(scope, view)
    if not settles:
        raise Refused(obstacle or "What it rests on directly is marked safe: nothing is replaced.")
    copies = replacements.copies(scope, request, swaps)
    seen = digest([len(tries(view.task, REDO)), *replacements.shown(swaps, settles, copies)])
    return Plan(request, swaps, settles, copies, seen)


def draft(view: TaskView, planned: Plan, text: str) -> Draft:
    task = view.task
    request, replaced = planned.request, {swap.old.task.id for swap in planned.swaps}
    copied = replacements.fresh(planned.copies)
    parts: list[dict[str, Any]] = [
        part for part, source in (request.parts if request else []) if not source or source[1] not in replaced
    ]
    parts += resume_payload.instruction(request if parts or copied else None, text)
    parts += resume_payload.parts_of(copied)
    references = [swap.new.task.id for swap in planned.swaps]
    references += [id for id in (request.references if request else []) if id not in replaced]
    message = resume_payload.message(task, request, parts, references, "redoes")
    resumed = [{"agent": old.task.agent, "taskId": old.task.id} for old, new in planned.swaps if new is old]
    declares = [{"from": origin, "resumes": True} for origin in resumed]
    declares += [{"from": artifact.origin} for artifact in copied]
    return Draft(task.agent, message, planned.seen, declares=declares, settles=planned.settles)

"""Plans a resume: a new task that goes on from what survived of a canceled or failed one."""

from collections.abc import Collection
from typing import Any, NamedTuple

from tasks.queries import follow_ups, replacements, resume_payload
from tasks.queries.follow_ups import Draft
from tasks.queries.replacements import RESUMABLE, Swap, Swaps
from tasks.queries.resume_payload import Artifact
from tasks.queries.tasks import TaskView, TaskWarning
from tasks.rules.access import Scope
from tasks.rules.digests import digest
from tasks.rules.follow_ups import RESUME, tries
from tasks.rules.refusals import Refused
from tasks.wire.requests import Request


class Plan(NamedTuple):
    request: Request | None
    artifacts: list[Artifact]
    swaps: list[Swap]  # As in a redo, it builds on the replacements of the tasks that it is warned about.
    settles: list[TaskWarning]  # if it carries nothing that was made from those
    copies: dict[tuple[str, str], Artifact | None]
    unmended: int  # warnings with no replacement behind them
    seen: str  # sent with the form and checked when it comes back


def plan(scope: Scope, view: TaskView) -> Plan:
    task = view.task
    if task.state not in RESUMABLE:
        now = "has not stopped yet" if task.outcome == "pending" else f"is {task.state}"
        raise Refused(f"Only a canceled or failed task can be resumed, and this one {now}.")
    follow_ups.check_sendable(scope, task, RESUME, "", task.agent)
    replacements.check_not_taken_over(view)
    request, found = resume_payload.request_of(view), replacements.find_swaps(scope, view)
    if found.waiting:
        raise Refused("A task that it rests on is being done again. Wait for that, or it would read the old output.")
    swaps, artifacts = _swapped(found), artifacts_of(scope, view, found)
    settles, copies = found.settles if swaps else [], replacements.copies(scope, request, swaps)
    offered = [artifact.form_value for artifact in artifacts]
    seen = digest([len(tries(task, RESUME)), offered, *replacements.shown(swaps, settles, copies)])
    return Plan(request, artifacts, swaps, settles, copies, len(replacements.wanted(view)) - len(found.settles), seen)


def artifacts_of(scope: Scope, view: TaskView, found: Swaps | None = None) -> list[Artifact]:
    outdated = bool(_swapped(found or replacements.find_swaps(scope, view)))
    return [artifact._replace(outdated=outdated) for artifact in resume_payload.artifacts_of(view, scope)]


def _swapped(found: Swaps) -> list[Swap]:
    return [swap for swap in found.swaps if swap.new is not swap.old]


def draft(view: TaskView, planned: Plan, chosen: Collection[str] | None, text: str) -> Draft:
    """`chosen` names the artifacts to carry, by id or by form value. None takes those that the dialog suggests."""
    task, request, artifacts = view.task, planned.request, planned.artifacts
    if chosen is None:
        carried = [artifact for artifact in artifacts if artifact.suggested]
    elif (names := set(chosen)) <= {name for artifact in artifacts for name in (artifact.id, artifact.form_value)}:
        carried = [artifact for artifact in artifacts if names & {artifact.id, artifact.form_value}]
    else:
        raise Refused("One of the chosen artifacts is not this task's, or has changed since you looked. Look again.")
    if blocked := next((artifact for artifact in carried if artifact.obstacle), None):
        raise Refused(f"{blocked.name} cannot be carried. {blocked.obstacle}")
    # What an earlier resume carried is not part of the request: it goes along only if it is chosen again.
    earlier = {link.task_id for link in task.links.values() if link.resumed_at is not None}
    earlier |= {swap.old.task.id for swap in planned.swaps}
    copied = replacements.fresh(planned.copies)
    parts = [part for part, source in (request.parts if request else []) if not source or source[1] not in earlier]
    parts += resume_payload.instruction(request, text) + resume_payload.parts_of(copied + carried)
    references = [task.id, *(swap.new.task.id for swap in planned.swaps)]
    references += [id for id in (request.references if request else []) if id not in earlier]
    declares: list[dict[str, Any]] = [{"from": {"agent": task.agent, "taskId": task.id}, "resumes": True}]
    declares += [{"from": artifact.origin, "resumes": True} for artifact in carried]
    declares += [{"from": artifact.origin} for artifact in copied]
    about = f"with {len(carried):,} of {len(artifacts):,} artifacts"
    message = resume_payload.message(task, request, parts, references, "resumes")
    return Draft(task.agent, message, planned.seen, about, declares, [] if carried else planned.settles)

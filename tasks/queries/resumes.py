"""Plans a resume: a new task that goes on from what survived of a canceled or failed one."""

from collections.abc import Collection
from typing import NamedTuple

from tasks.models.derived import EdgeRow
from tasks.queries import follow_ups, resume_payload
from tasks.queries.follow_ups import Draft
from tasks.queries.resume_payload import Artifact
from tasks.queries.tasks import TaskView, get_task, views
from tasks.rules.access import Scope
from tasks.rules.digests import digest
from tasks.rules.follow_ups import REDO, RESUME, named, stages
from tasks.rules.refusals import Refused
from tasks.wire.requests import Request

RESUMABLE = ("canceled", "failed")
_MOST_TRIED = 50  # tasks that are looked at for a replacement


class Plan(NamedTuple):
    request: Request | None
    artifacts: list[Artifact]
    seen: str  # sent with the form and checked when it comes back


def plan(scope: Scope, view: TaskView) -> Plan:
    task = view.task
    if task.state not in RESUMABLE:
        now = "has not stopped yet" if task.outcome == "pending" else f"is {task.state}"
        raise Refused(f"Only a canceled or failed task can be resumed, and this one {now}.")
    follow_ups.check_sendable(scope, task, RESUME, "", task.agent)
    if other := replacement(view):
        now = "has completed" if other.task.state == "completed" else "has not ended"
        raise Refused(f"Another task has taken over this one's work, and {now}.")
    request, artifacts = resume_payload.request_of(view), resume_payload.artifacts_of(view, scope)
    return Plan(
        request, artifacts, digest([len(stages(task, RESUME)), [artifact.form_value for artifact in artifacts]])
    )


def draft(view: TaskView, planned: Plan, chosen: Collection[str] | None, text: str) -> Draft:
    """`chosen` names the artifacts to carry, by id or by form value. None takes those that the dialog suggests."""
    task, (request, artifacts, seen) = view.task, planned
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
    parts = [part for part, source in (request.parts if request else []) if not source or source[1] not in earlier]
    parts += resume_payload.instruction(request, text) + resume_payload.parts_of(carried)
    references = [task.id, *(id for id in (request.references if request else []) if id not in earlier)]
    declares = [{"from": {"agent": task.agent, "taskId": task.id}, "resumes": True}]
    declares += [{"from": artifact.origin, "resumes": True} for artifact in carried]
    about = f"with {len(carried):,} of {len(artifacts):,} artifacts"
    message = resume_payload.message(task, request, parts, references, "resumes")
    return Draft(task.agent, message, seen, about, declares)


def replacement(view: TaskView) -> TaskView | None:
    """The task that has taken over, through any number of resumes and redos: the latest that completed, else runs."""
    found, waiting = {view.pk: view}, [view]
    while waiting and len(found) < _MOST_TRIED:
        for successor in _successors(waiting.pop()):
            if successor.pk not in found:
                found[successor.pk] = successor
                waiting.append(successor)
    usable = [v for v in found.values() if v is not view and (v.task.state == "completed" or v.task.ended_at is None)]
    return max(usable, key=lambda v: (v.task.state == "completed", v.task.first_at or 0), default=None)


def _successors(view: TaskView) -> list[TaskView]:
    """A resume counts whoever sent it."""
    resumes = EdgeRow.objects.filter(target=view.pk, resumed_at__isnull=False).order_by("-task_id")
    found = views(list(resumes.values_list("task_id", flat=True)[:_MOST_TRIED]), None)
    redos = {name for entry in stages(view.task, REDO) if (name := named(entry))}
    return found + [redo for name in redos if (redo := get_task(*name, None))]

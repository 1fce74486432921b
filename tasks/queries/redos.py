"""Plans a redo: a warned task's request, sent again against the tasks that replaced those it rested on."""

from typing import Any, NamedTuple

from tasks.models.derived import EdgeRow
from tasks.queries import follow_ups, resume_payload, resumes
from tasks.queries.follow_ups import Draft
from tasks.queries.resume_payload import Artifact
from tasks.queries.tasks import TaskView, TaskWarning, views
from tasks.queries.visibility import can_see
from tasks.rules.access import Scope
from tasks.rules.digests import digest
from tasks.rules.follow_ups import REDO, stages
from tasks.rules.refusals import Refused
from tasks.rules.review import OPEN
from tasks.wire.requests import Request

_HARMLESS = ("note", "safe", "cleared")


class Swap(NamedTuple):
    old: TaskView
    new: TaskView  # `old` again if the task resumed it: the redo does too, with only what may still be carried


class Plan(NamedTuple):
    request: Request | None
    swaps: list[Swap]
    settles: list[TaskWarning]
    copies: dict[tuple[str, str], Artifact | None]  # for each (task, artifact) copied into the request, its new version
    seen: str  # sent with the form and checked when it comes back


def wanted(view: TaskView) -> list[TaskWarning]:
    return [warning for warning in view.warnings if warning.standing not in (*_HARMLESS, "redone")]


def plan(scope: Scope, view: TaskView) -> Plan:
    if not wanted(view):
        raise Refused("The task has no warning that calls for a redo.")
    follow_ups.check_sendable(scope, view.task, REDO, "", view.task.agent)
    request, (swaps, settles) = resume_payload.request_of(view), _swaps(scope, view)
    copies = {}
    for old, new in swaps:
        fresh = {
            artifact.name: artifact for artifact in resume_payload.artifacts_of(new, scope) if not artifact.obstacle
        }
        for source in (source for _, source in (request.parts if request else []) if source):
            if source[1] == old.task.id:
                output = old.task.artifacts.get(source[2])
                copies[source[1:]] = fresh.get((output and output.name) or source[2])
    shown = [
        len(stages(view.task, REDO)),
        [swap.new.pk for swap in swaps],
        [(warning.subject, warning.standing, warning.weight) for warning in settles],
        [artifact and artifact.form_value for artifact in copies.values()],
    ]
    return Plan(request, swaps, settles, copies, digest(shown))


def _swaps(scope: Scope, view: TaskView) -> tuple[list[Swap], list[TaskWarning]]:
    """What to replace, and the warnings that then reach the task by no other way."""
    sources = {warning.source.pk for warning in view.warnings if warning.standing not in _HARMLESS}
    swaps: list[Swap] = []
    fixed: set[int | None] = set()
    obstacles: dict[int | None, str] = {}
    for old in views(list(dict.fromkeys(ref.pk for ref in view.references if ref.pk)), None):
        if not (brings := sources & {old.pk, *(w.source.pk for w in old.warnings if w.standing not in _HARMLESS)}):
            continue
        if brings == {old.pk} and _resumes(view, old) and can_see(scope, old.task.agent):
            swaps.append(Swap(old, old))
            fixed.add(old.pk)
            continue
        new = resumes.replacement(old)
        if obstacle := _obstacle(scope, view, old, new):
            obstacles |= dict.fromkeys(brings, obstacle)
        elif new:
            swaps.append(Swap(old, new))
            fixed |= brings
    settles = [warning for warning in wanted(view) if warning.source.pk in fixed - obstacles.keys()]
    if not settles:
        raise Refused(next(iter(obstacles.values()), "What it rests on directly is marked safe: nothing is replaced."))
    return swaps, settles


def _resumes(view: TaskView, old: TaskView) -> bool:
    return EdgeRow.objects.filter(task=view.pk, target=old.pk, resumed_at__isnull=False).exists()


def _obstacle(scope: Scope, view: TaskView, old: TaskView, new: TaskView | None) -> str:
    if not all(can_see(scope, other.task.agent) for other in (old, new) if other):
        return "It rests on a task of an agent outside your access."
    name = f"{old.task.agent} “{old.task.title or old.task.id}”"
    if new is None or new.pk == view.pk:
        first = "Resume" if old.task.state in resumes.RESUMABLE else "Redo"
        return f"It rests on {name}, which has no replacement yet. {first} that task first."
    if new.task.state != "completed":
        return f"The replacement of {name} has not completed yet, so a redo could read interim output again."
    if any(w.standing == "discarded" or (w.discarded and w.standing in OPEN) for w in new.warnings):
        return f"The replacement of {name} is discarded, or rests on output that is. Review or redo it first."
    return ""


def draft(view: TaskView, planned: Plan, text: str) -> Draft:
    task = view.task
    request, replaced = planned.request, {swap.old.task.id for swap in planned.swaps}
    copied = list({artifact.form_value: artifact for artifact in planned.copies.values() if artifact}.values())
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

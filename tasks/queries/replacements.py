"""Which task has taken over another's work, and what a request that is sent again should build on instead."""

from collections.abc import Callable
from typing import NamedTuple

from tasks.models.derived import EdgeRow
from tasks.models.outbox import Attempt
from tasks.queries import resume_payload
from tasks.queries.resume_payload import Artifact
from tasks.queries.tasks import TaskView, TaskWarning, get_task, views
from tasks.queries.visibility import can_see
from tasks.rules.access import Scope
from tasks.rules.follow_ups import ORIGIN, REDO, RESUME, named, stages
from tasks.rules.refusals import Refused
from tasks.rules.review import OPEN
from tasks.wire.requests import Request

RESUMABLE = ("canceled", "failed")
_HARMLESS = ("note", "safe", "cleared")
_MOST_TRIED = 50  # tasks that are looked at for a replacement


class Swap(NamedTuple):
    old: TaskView
    new: TaskView  # `old` again if the task resumed it: the redo does too, with only what may still be carried


class Swaps(NamedTuple):
    swaps: list[Swap]
    settles: list[TaskWarning]  # those that then reach the task by no other way
    obstacle: str  # why something that it rests on cannot be replaced
    waiting: bool  # a replacement is still running


def wanted(view: TaskView) -> list[TaskWarning]:
    return [warning for warning in view.warnings if warning.standing not in (*_HARMLESS, "redone")]


def replacement(view: TaskView) -> TaskView | None:
    """The task that has taken over, through any number of resumes and redos: the latest that completed, else runs."""
    return _best([other for other in _reach([view], _successors).values() if other is not view])


def family(view: TaskView) -> dict[int, TaskView]:
    """Every try at the same work: what the task resumes or redoes, and all resumes and redos of those."""
    return _reach(list(_reach([view], _predecessors).values()), _successors)


def taken_over_by(view: TaskView) -> TaskView | None:
    """Its replacement, or another try at the same work that is running or came later."""
    before = _reach([view], _predecessors)
    if (other := replacement(view)) or len(before) == 1:
        return other
    others = [other for pk, other in family(view).items() if pk not in before]
    began = view.task.first_at or 0
    return _best([other for other in others if other.task.ended_at is None or (other.task.first_at or 0) > began])


def check_not_taken_over(view: TaskView) -> None:
    if other := taken_over_by(view):
        now = "has completed" if other.task.state == "completed" else "has not ended"
        then = " If its result will not do, redo that task." * bool(wanted(other))
        raise Refused(f"Another task has taken over this one's work, and {now}.{then}")
    others = family(view).keys() - {view.pk}
    if Attempt.objects.filter(task__among=others, open=True, purpose__in=(RESUME, REDO)).exists():
        raise Refused("A resume or redo of another try at this work is under way.")


def _best(tries: list[TaskView]) -> TaskView | None:
    usable = [view for view in tries if view.task.state == "completed" or view.task.ended_at is None]
    return max(usable, key=lambda view: (view.task.state == "completed", view.task.first_at or 0), default=None)


def _reach(start: list[TaskView], step: Callable[[TaskView], list[TaskView]]) -> dict[int, TaskView]:
    found, waiting = {view.pk: view for view in start}, list(start)
    while waiting and len(found) < len(start) + _MOST_TRIED:
        for other in step(waiting.pop()):
            if other.pk not in found:
                found[other.pk] = other
                waiting.append(other)
    return found


def _successors(view: TaskView) -> list[TaskView]:
    """A resume counts whoever sent it."""
    resumes = EdgeRow.objects.filter(target=view.pk, resumed_at__isnull=False).order_by("-task_id")
    found = views(list(resumes.values_list("task_id", flat=True)[:_MOST_TRIED]), None)
    redos = {name for entry in stages(view.task, REDO) if (name := named(entry))}
    return found + [redo for name in redos if (redo := get_task(*name, None))]


def _predecessors(view: TaskView) -> list[TaskView]:
    resumed = EdgeRow.objects.filter(task=view.pk, resumed_at__isnull=False, target__isnull=False)
    found = views(list(resumed.values_list("target_id", flat=True)[:_MOST_TRIED]), None)
    redone = {name for entry in stages(view.task, ORIGIN) if entry.decision.value == REDO and (name := named(entry))}
    return found + [old for name in redone if (old := get_task(*name, None))]


def find_swaps(scope: Scope, view: TaskView) -> Swaps:
    """What to replace, of the tasks through which its warnings come."""
    sources = {warning.source.pk for warning in view.warnings if warning.standing not in _HARMLESS}
    swaps: list[Swap] = []
    fixed: set[int | None] = set()
    obstacles: dict[int | None, str] = {}
    waiting = False
    for old in views(list(dict.fromkeys(ref.pk for ref in view.references if ref.pk)), None):
        if not (brings := sources & {old.pk, *(w.source.pk for w in old.warnings if w.standing not in _HARMLESS)}):
            continue
        if brings == {old.pk} and _resumes(view, old) and can_see(scope, old.task.agent):
            swaps.append(Swap(old, old))
            fixed.add(old.pk)
            continue
        new = replacement(old)
        if obstacle := _obstacle(scope, view, old, new):
            obstacles |= dict.fromkeys(brings, obstacle)
            waiting |= new is not None and new.pk != view.pk and new.task.ended_at is None
        elif new:
            swaps.append(Swap(old, new))
            fixed |= brings
    settles = [warning for warning in wanted(view) if warning.source.pk in fixed - obstacles.keys()]
    return Swaps(swaps, settles, next(iter(obstacles.values()), ""), waiting)


def _resumes(view: TaskView, old: TaskView) -> bool:
    return EdgeRow.objects.filter(task=view.pk, target=old.pk, resumed_at__isnull=False).exists()


def _obstacle(scope: Scope, view: TaskView, old: TaskView, new: TaskView | None) -> str:
    if not all(can_see(scope, other.task.agent) for other in (old, new) if other):
        return "It rests on a task of an agent outside your access."
    name = f"{old.task.agent} “{old.task.title or old.task.id}”"
    if new and new.pk == view.pk:
        return f"It goes on from {name}, whose warning it shares. Review the warning: a redo would not mend it."
    if new is None:
        first = "Resume" if old.task.state in RESUMABLE else "Redo"
        return f"It rests on {name}, which has no replacement yet. {first} that task first."
    if new.task.state != "completed":
        return f"The replacement of {name} has not completed yet, so a redo could read interim output again."
    if any(w.standing == "discarded" or (w.discarded and w.standing in OPEN) for w in new.warnings):
        return f"The replacement of {name} is discarded, or rests on output that is. Review or redo it first."
    return ""


def copies(scope: Scope, request: Request | None, swaps: list[Swap]) -> dict[tuple[str, str], Artifact | None]:
    """For each (task, artifact) that was copied into the request, its new version."""
    found = {}
    for old, new in swaps:
        usable = {
            artifact.name: artifact for artifact in resume_payload.artifacts_of(new, scope) if not artifact.obstacle
        }
        for source in (source for _, source in (request.parts if request else []) if source):
            if source[1] == old.task.id:
                output = old.task.artifacts.get(source[2])
                found[source[1:]] = usable.get((output and output.name) or source[2])
    return found


def fresh(copied: dict[tuple[str, str], Artifact | None]) -> list[Artifact]:
    return list({artifact.form_value: artifact for artifact in copied.values() if artifact}.values())


def shown(
    swaps: list[Swap], settles: list[TaskWarning], copied: dict[tuple[str, str], Artifact | None]
) -> list[object]:
    """What a confirmation of these rests on."""
    return [
        [swap.new.pk for swap in swaps],
        [(warning.subject, warning.standing, warning.weight) for warning in settles],
        [artifact and artifact.form_value for artifact in copied.values()],
    ]

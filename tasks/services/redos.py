"""Redo: a warned task's request, sent again against the tasks that replaced those it rested on."""

from hashlib import blake2b
from typing import Any, NamedTuple

from django.db import transaction

from tasks.derived import derive
from tasks.eventlog.record import Batch, record
from tasks.models.derived import EdgeRow
from tasks.queries.tasks import TaskView, TaskWarning, views
from tasks.rules.access import Principal
from tasks.rules.events import Decision
from tasks.rules.follow_ups import REDO, stages
from tasks.rules.refusals import Refused
from tasks.rules.review import OPEN, REVIEW
from tasks.services import follow_ups, resume_payload, resumes
from tasks.services.decisions import next_event
from tasks.services.follow_ups import Draft
from tasks.services.resume_payload import Held
from tasks.wire.requests import Request

_HARMLESS = ("note", "safe", "cleared")


class Swap(NamedTuple):
    old: TaskView
    new: TaskView  # `old` again if the task resumed it: the redo does too, with only what may still be carried


class Plan(NamedTuple):
    request: Request | None
    swaps: list[Swap]
    settles: list[TaskWarning]
    copies: dict[tuple[str, str], Held | None]  # for each (task, artifact) copied into the request, its new version
    seen: str  # goes into the form and comes back with it


def wanted(view: TaskView) -> list[TaskWarning]:
    return [warning for warning in view.warnings if warning.standing not in (*_HARMLESS, "redone")]


def plan(principal: Principal, view: TaskView) -> Plan:
    if not wanted(view):
        raise Refused("The task has no warning that calls for a redo.")
    follow_ups.check(principal, view.task, REDO, "", view.task.agent)
    request, (swaps, settles) = resume_payload.request_of(view), _swaps(principal, view)
    copies = {}
    for old, new in swaps:
        fresh = {held.name: held for held in resume_payload.holdings(new, principal.agents) if not held.obstacle}
        for source in (source for _, source in (request.parts if request else []) if source):
            if source[1] == old.task.id:
                output = old.task.artifacts.get(source[2])
                copies[source[1:]] = fresh.get((output and output.name) or source[2])
    shown = [
        len(stages(view.task, REDO)),
        [swap.new.pk for swap in swaps],
        [(warning.subject, warning.standing, warning.weight) for warning in settles],
        [held and held.tick for held in copies.values()],
    ]
    return Plan(request, swaps, settles, copies, blake2b(repr(shown).encode(), digest_size=8).hexdigest())


def _swaps(principal: Principal, view: TaskView) -> tuple[list[Swap], list[TaskWarning]]:
    """What to replace, and the warnings that then reach the task by no other way."""
    sources = {warning.source.pk for warning in view.warnings if warning.standing not in _HARMLESS}
    swaps: list[Swap] = []
    mended: set[int | None] = set()
    obstacles: dict[int | None, str] = {}
    for old in views(list(dict.fromkeys(ref.pk for ref in view.references if ref.pk)), None):
        if not (brings := sources & {old.pk, *(w.source.pk for w in old.warnings if w.standing not in _HARMLESS)}):
            continue
        if brings == {old.pk} and _resumes(view, old) and principal.covers(old.task.agent):
            swaps.append(Swap(old, old))
            mended.add(old.pk)
            continue
        new = resumes.replacement(old)
        if obstacle := _obstacle(principal, view, old, new):
            obstacles |= dict.fromkeys(brings, obstacle)
        elif new:
            swaps.append(Swap(old, new))
            mended |= brings
    settles = [warning for warning in wanted(view) if warning.source.pk in mended - obstacles.keys()]
    if not settles:
        raise Refused(next(iter(obstacles.values()), "What it rests on directly is marked safe: nothing is replaced."))
    return swaps, settles


def _resumes(view: TaskView, old: TaskView) -> bool:
    return EdgeRow.objects.filter(task=view.pk, target=old.pk, resumed_at__isnull=False).exists()


def _obstacle(principal: Principal, view: TaskView, old: TaskView, new: TaskView | None) -> str:
    if not all(principal.covers(other.task.agent) for other in (old, new) if other):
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


def redo(principal: Principal, pk: int, seen: str, text: str, reason: str) -> None:
    derive.catch_up()
    with transaction.atomic():
        view = follow_ups.hold(principal, pk)
        task, planned = view.task, plan(principal, view)
        if seen != planned.seen:
            raise Refused("The task's warnings or their replacements have changed since you looked. Look again.")
        request, replaced = planned.request, {swap.old.task.id for swap in planned.swaps}
        copied = list({held.tick: held for held in planned.copies.values() if held}.values())
        parts: list[dict[str, Any]] = [
            part for part, source in (request.parts if request else []) if not source or source[1] not in replaced
        ]
        parts += resume_payload.instruction(request if parts or copied else None, text) + resume_payload.parts_of(
            copied
        )
        references = [swap.new.task.id for swap in planned.swaps]
        references += [id for id in (request.references if request else []) if id not in replaced]
        message = resume_payload.message(task, request, parts, references, "redoes")
        resumed = [{"agent": old.task.agent, "taskId": old.task.id} for old, new in planned.swaps if new is old]
        declares = [{"from": origin, "resumes": True} for origin in resumed]
        declares += [{"from": held.origin} for held in copied]
        subjects = [warning.subject for warning in planned.settles]
        follow_ups.send(principal, view, Draft(REDO, "", "", task.agent, message, declares, subjects), reason)
        marks = [
            Decision(REVIEW, warning.subject, "redo", principal.name, reason, {"weight": warning.weight})
            for warning in planned.settles
            if warning.standing != "redo"
        ]
        record(Batch([next_event(task, mark) for mark in marks]))
    derive.catch_up(timeout=1)

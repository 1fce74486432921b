"""Finds the other versions of a task's artifacts: above it, below it, and in its redos. Never in a sibling."""

from collections import defaultdict

from tasks.models.derived import NameRow
from tasks.queries import graph
from tasks.queries.tasks import TaskView, get_task, views
from tasks.rules.access import Scope
from tasks.rules.follow_ups import ORIGIN, REDO, named, stages
from tasks.rules.versions import Version, in_order, version

REACH = 500  # tasks in each direction
MOST_TASKS = 30
MOST_NAMES = 20


def of_task(view: TaskView, scope: Scope) -> dict[str, list[Version]]:
    """By name, for each of its names that another task has too."""
    names = {output.name for output in view.task.artifacts.values() if output.name}
    if not names:
        return {}
    family = _with_redos({view.pk: view}, scope)
    related = {*graph.walk(family, "up", scope, REACH), *graph.walk(family, "down", scope, REACH)} - family.keys()
    holders = NameRow.objects.filter(task__among=related, text__among=names).order_by("-task_id")
    newest = list(holders.values_list("task_id", flat=True).distinct()[:MOST_TASKS]) if related else []
    family |= _with_redos({other.pk: other for other in views(newest, scope)}, scope)
    found = defaultdict(list)
    for member in family.values():
        for artifact_id, output in member.task.artifacts.items():
            if output.name in names:
                found[output.name].append((member, artifact_id))
    shared = [(name, held) for name, held in found.items() if name and len({member.pk for member, _ in held}) > 1]
    return {
        name: in_order([version(m.task, id, m.standings, m.cut_copies) for m, id in held[-100:]])
        for name, held in shared[:MOST_NAMES]
    }


def _with_redos(family: dict[int, TaskView], scope: Scope) -> dict[int, TaskView]:
    """A redo has no edge to the task that it replaces, since it does not rest on it."""
    waiting = list(family.values())
    while waiting and len(family) < 2 * MOST_TASKS:
        task = waiting.pop().task
        links = [*stages(task, REDO), *(entry for entry in stages(task, ORIGIN) if entry.decision.value == REDO)]
        for name in {name for entry in links if (name := named(entry))}:
            if (other := get_task(*name, scope)) and other.pk not in family:
                family[other.pk] = other
                waiting.append(other)
    return family

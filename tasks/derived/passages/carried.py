"""Some servers list an earlier task's cut artifact again on the next task of its context. That is a quote too."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from django.db.models import Q

from tasks.models.log import TaskRow
from tasks.queries import texts
from tasks.rules.artifacts import status
from tasks.rules.task import Task
from tasks.rules.units import ALWAYS, Time

_Mark = tuple[str, str, str, int]  # an agent, a context, an artifact's id and its content's fingerprint
_MAY_HAVE_CUT = Q(state__in=("canceled", "failed", "rejected"))


def sources(tasks: Mapping[int, Task]) -> dict[int, dict[int, dict[str, Time]]]:
    """For each task that lists such artifacts: the tasks that they are from, and when each was first listed."""
    listed = [(pk, mark) for pk, task in tasks.items() for mark in _listed(task)]
    cut = defaultdict(list)
    for source, task in _in_contexts([mark for _, mark in listed], _MAY_HAVE_CUT).items():
        for mark in _cut(task):
            cut[mark].append((source, task.artifacts[mark[2]].first_at))
    found: dict[int, dict[int, dict[str, Time]]] = defaultdict(lambda: defaultdict(dict))
    for pk, mark in listed:
        at = tasks[pk].artifacts[mark[2]].first_at
        for source, since in cut.get(mark, ()):
            if source != pk and since <= at:
                found[pk][source][mark[2]] = at
    return found


def concerned(changed: Mapping[int, Task]) -> set[int]:
    """The tasks that list a cut artifact: the changed ones, and those that list one of theirs."""
    cut = {mark for task in changed.values() for mark in _cut(task)}
    others = _in_contexts(list(cut), Q(reach_at=ALWAYS))
    return {*sources(changed), *(pk for pk, task in others.items() if not cut.isdisjoint(_listed(task)))}


def _listed(task: Task) -> Iterator[_Mark]:
    for id, output in task.artifacts.items():
        if output.listed_as and task.context_id:
            yield task.agent, task.context_id, id, output.listed_as


def _cut(task: Task) -> Iterator[_Mark]:
    if not task.context_id or task.ended_at is None:
        return
    for id, output in task.artifacts.items():
        if status(task, output) == "cut":
            yield task.agent, task.context_id, id, output.fingerprint


def _in_contexts(marks: list[_Mark], condition: Q) -> dict[int, Task]:
    if not marks:
        return {}
    rows = TaskRow.objects.filter(condition, context_id__among={context for _, context, _, _ in marks})
    return texts.compared(list(rows.values_list("pk", flat=True)))

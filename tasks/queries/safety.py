"""The one answer to "is it safe to build on?", for the task's page, the review queue and the API."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from tasks.db.prepared import prepared
from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.queries import aside
from tasks.queries.tasks import TaskView, views
from tasks.queries.visibility import visible_to
from tasks.rules import coverage, safety
from tasks.rules.access import Scope
from tasks.rules.coverage import Note, Sight
from tasks.rules.safety import Reason


class Answer(NamedTuple):
    reasons: Sequence[Reason]
    looked_at: Sequence[Note] = ()
    not_seen: Sequence[Note] = ()

    @property
    def safe(self) -> bool | None:
        return safety.verdict(self.reasons)


UNKNOWN = Answer([safety.UNKNOWN_TASK])


def answers(
    pks: Sequence[int], scope: Scope, wait: Callable[[Sequence[int]], list[Reason]], artifact_id: str | None = None
) -> dict[int, Answer]:
    """For one artifact of each task, or for all their output. `wait` is a `for_safety` function of `freshness`."""
    if not pks:
        return {}
    unfinished: list[Reason] = []
    tasks, sight = views(pks, scope, lambda: unfinished.extend(wait(pks))), _sight(scope)
    doubted = aside.resting_on_one([view.pk for view in tasks], scope)

    def answer(view: TaskView) -> tuple[int, Answer]:
        reasons = safety.reasons(view.task, artifact_id, view.standings, view.cut_copies)
        reasons += [safety.SET_ASIDE] * bool(view.set_aside) + [safety.ON_SET_ASIDE] * (view.pk in doubted)
        unresolved = sum(ref.pk is None for ref in view.references)
        notes = list(coverage.looked_at(view.task, sight)), list(coverage.not_seen(view.task, sight, unresolved))
        return view.pk, Answer([*reasons, *unfinished], *notes)

    return dict(aside.shown(tasks, lambda some: [*map(answer, some)]))


def _sight(scope: Scope) -> Sight:
    names = [name for (name,) in _unmatched(scope)]
    return Sight(scope is not None, names, bool(_one_erased(scope)), aside.any_text_unread(scope))


@prepared
def _unmatched(scope: Scope) -> QuerySet:
    return visible_to(scope, Agent.objects).filter(match_text=False).order_by("name").values_list("name")


@prepared
def _one_erased(scope: Scope) -> QuerySet:
    return visible_to(scope, TaskRow.objects).filter(erased_at__isnull=False).values_list("pk")[:1]

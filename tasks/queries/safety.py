"""The one answer to "is it safe to build on?", for the task's page, the review queue and the API."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Max

from tasks.clock import now
from tasks.derived import derive
from tasks.derived.passages import matching
from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.queries.tasks import views, visible
from tasks.rules import coverage, safety
from tasks.rules.access import Scope
from tasks.rules.coverage import Note, Sight
from tasks.rules.safety import Reason
from tasks.rules.units import SECOND

PAGE_WAIT = 0.05  # seconds; a live page has waited already, and soon looks again


class Answer(NamedTuple):
    reasons: Sequence[Reason]
    looked_at: Sequence[Note] = ()
    not_seen: Sequence[Note] = ()

    @property
    def safe(self) -> bool | None:
        return safety.verdict(self.reasons)


UNKNOWN = Answer([safety.UNKNOWN_TASK])


def answers(
    pks: Sequence[int], scope: Scope, artifact_id: str | None = None, timeout: float | None = None
) -> dict[int, Answer]:
    """For one artifact of each task, or for all their output. `timeout` is that of `derive.catch_up`."""
    if not pks:
        return {}
    unfinished: list[Reason] = []
    tasks, sight = views(pks, scope, lambda: unfinished.extend(_catch_up(pks, timeout))), _sight(scope)
    found = {}
    for view in tasks:
        reasons = safety.reasons(view.task, artifact_id, view.standings)
        unresolved = sum(ref.pk is None for ref in view.references)
        notes = list(coverage.looked_at(view.task, sight)), list(coverage.not_seen(view.task, sight, unresolved))
        found[view.pk] = Answer([*reasons, *unfinished], *notes)
    return found


def _catch_up(pks: Sequence[int], timeout: float | None) -> list[Reason]:
    if timeout is None:
        asked = now()
        derive.catch_up()
        waiting = matching.owes(asked)
    else:
        # A page compares nothing itself. On a busy server some text always waits, so the newest need not concern it.
        heard = TaskRow.objects.filter(pk__among=pks).aggregate(at=Max("last_at"))["at"] or 0
        waiting = matching.behind() or matching.owes(heard + SECOND)
    if waiting:
        return [safety.TEXT_WAITING]
    # Only now are all quotes known, so the warnings come after.
    return [] if derive.catch_up(timeout) else [safety.WARNINGS_WAITING]


def _sight(scope: Scope) -> Sight:
    unmatched = Agent.objects.filter(match_text=False).order_by("name").values_list("name", flat=True)
    any_erased = visible(scope).filter(erased_at__isnull=False).exists()
    return Sight(scope is not None, [name for name in unmatched if scope is None or name in scope], any_erased)

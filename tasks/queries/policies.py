"""Each task type's policy for partial results, and the types that have none."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Count, Max, Q, QuerySet

from tasks.db.prepared import prepared
from tasks.models.derived import CheckRow
from tasks.models.log import TaskRow
from tasks.models.policies import Policy
from tasks.queries.visibility import task_rows, visible_to
from tasks.rules.access import Scope
from tasks.rules.lookalikes import did_you_mean


def of_type(task_type: str) -> Policy | None:
    return Policy.objects.filter(task_type=task_type).order_by("id").last()


def as_typed(text: str) -> str:
    """The type that a person means: without stray spaces, unless tasks have exactly these."""
    return text if text == text.strip() or TaskRow.objects.filter(type=text).exists() else text.strip()


def unused(types: Collection[str], scope: Scope) -> dict[str, str]:
    """A note for each of these types that no task has, since its policy then applies to nothing."""
    known = set(task_rows(scope).values_list("type", flat=True).distinct()) if types else set()
    return {name: f"No task has this type so far.{did_you_mean(name, known)}" for name in types if name not in known}


def current(scope: Scope) -> list[Policy]:
    """A type is often an agent's name, so a limited reader is shown only the types of tasks that they may see."""
    latest = Policy.objects.filter(id__in=Policy.objects.values("task_type").annotate(last=Max("id")).values("last"))
    if scope is not None:
        latest = latest.filter(task_type__in=visible_to(scope, TaskRow.objects).values("type"))
    return list(latest.order_by("task_type"))


def types_without(scope: Scope, limit: int) -> list[tuple[str, int, int]]:
    """Types that have no policy, as (type, canceled tasks, tasks), the most canceled first."""
    rows = task_rows(scope).exclude(type__in=Policy.objects.values("task_type")).values_list("type")
    counted = rows.annotate(canceled=Count("pk", filter=Q(state="canceled")), tasks=Count("pk"))
    return list(counted.order_by("-canceled", "type")[:limit])


class Undecided(NamedTuple):
    types: list[tuple[str, int]]  # each with its number of tasks, the largest first
    more: bool


def undecided(scope: Scope, limit: int) -> Undecided:
    """The tasks that fail the check `no_policy`, by type."""
    found = _undecided(scope, limit + 1)
    return Undecided(found[:limit], len(found) > limit)


@prepared
def _undecided(scope: Scope, limit: int) -> QuerySet:
    checks = visible_to(scope, CheckRow.objects).filter(name="no_policy", open=True)
    return checks.values_list("task__type").annotate(tasks=Count("*")).order_by("-tasks", "task__type")[:limit]

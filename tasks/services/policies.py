"""Each task type's policy for partial results."""

from collections.abc import Collection, Iterable

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Max, Q

from tasks.clock import now
from tasks.db.sql import hold_lock
from tasks.eventlog import folding
from tasks.eventlog.record import POLICY_LOCK, Batch, record, type_policies
from tasks.models.log import TaskRow
from tasks.models.policies import Policy
from tasks.queries import graph
from tasks.queries.tasks import visible
from tasks.rules.access import Principal, Scope
from tasks.rules.policy import POLICIES, type_policy
from tasks.services import audit
from tasks.wire.text import clean

_SLICE = 500


def set_policy(principal: Principal, task_type: str, policy: str, reason: str = "") -> int:
    """Returns how many canceled tasks had no policy and took this one."""
    task_type = clean(task_type)
    if not task_type.strip() or len(task_type) > settings.LIMITS.name:
        raise ValueError(f"A task type has 1 to {settings.LIMITS.name} characters.")
    if policy not in POLICIES:
        raise ValueError(f"The policy is one of {', '.join(POLICIES)}.")
    _apply(task_type)  # An end recorded while the last policy was being set belongs to that one.
    with transaction.atomic():
        hold_lock(POLICY_LOCK)
        Policy.objects.create(task_type=task_type, policy=policy, by=principal.name, reason=clean(reason), at=now())
        audit.log(principal, "policy.set", task_type, f"{policy}. {reason}".strip())
    return _apply(task_type)


def _apply(task_type: str) -> int:
    canceled = TaskRow.objects.filter(type=task_type, state="canceled").order_by("pk").values_list("pk", flat=True)
    taken, last = 0, 0
    while pks := list(canceled.filter(pk__gt=last)[:_SLICE]):
        if undecided := [pk for pk, task in graph.folded(pks).items() if type_policy(task) is None]:
            with transaction.atomic():
                taken += record(Batch(type_policies(folding.lock(undecided)))).accepted
        last = pks[-1]
    return taken


def current(task_types: Collection[str] | None = None) -> dict[str, Policy]:
    every = Policy.objects.all() if task_types is None else Policy.objects.filter(task_type__among=task_types)
    latest = Policy.objects.filter(id__in=every.values("task_type").annotate(last=Max("id")).values("last"))
    return {policy.task_type: policy for policy in latest.order_by("task_type")}


def in_scope(policies: Iterable[Policy], scope: Scope) -> list[Policy]:
    """A type is often an agent's name, so one is shown only to those who may see a task of it."""
    if scope is None:
        return list(policies)
    seen = set(visible(scope).values_list("type", flat=True).distinct())
    return [policy for policy in policies if policy.task_type in seen]


def types_without(scope: Scope, limit: int) -> list[tuple[str, int, int]]:
    """Types that have no policy, as (type, canceled tasks, tasks), the most canceled first."""
    rows = visible(scope).exclude(type__in=Policy.objects.values("task_type")).values_list("type")
    counted = rows.annotate(canceled=Count("pk", filter=Q(state="canceled")), tasks=Count("pk"))
    return list(counted.order_by("-canceled", "type")[:limit])

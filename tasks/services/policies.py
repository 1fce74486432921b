"""Sets a task type's policy for partial results."""

from typing import NamedTuple

from django.db import transaction

from tasks.clock import now
from tasks.db.sql import hold_lock
from tasks.eventlog import folding
from tasks.eventlog.record import POLICY_LOCK, Batch, record, type_policies
from tasks.models.log import TaskRow
from tasks.models.policies import Policy
from tasks.queries import graph
from tasks.queries.policies import as_typed, of_type
from tasks.rules.access import Principal
from tasks.rules.policy import POLICIES, type_policy
from tasks.services import audit
from tasks.services.validation import check_choice, checked_name, checked_reason

_SLICE = 500


class Outcome(NamedTuple):
    changed: bool  # False if the type had this policy already, for the same reason
    taken: int  # canceled tasks that had no policy and took this one


def set_policy(principal: Principal, task_type: str, policy: str, reason: str = "") -> Outcome:
    principal.require("admin", every_agent=True)
    task_type, reason = as_typed(checked_name(task_type, "type")), checked_reason(reason, required=False)
    check_choice(policy, "policy", POLICIES)
    _apply(task_type)  # An end recorded while the last policy was being set belongs to that one.
    with transaction.atomic():
        hold_lock(POLICY_LOCK)
        if (current := of_type(task_type)) and (current.policy, current.reason) == (policy, reason):
            return Outcome(False, 0)
        Policy.objects.create(task_type=task_type, policy=policy, by=principal.name, reason=reason, at=now())
        audit.log(principal, "policy.set", task_type, f"{policy}. {reason}".strip())
    return Outcome(True, _apply(task_type))


def _apply(task_type: str) -> int:
    canceled = TaskRow.objects.filter(type=task_type, state="canceled").order_by("pk").values_list("pk", flat=True)
    taken, last = 0, 0
    while pks := list(canceled.filter(pk__gt=last)[:_SLICE]):
        if undecided := [pk for pk, task in graph.folded(pks).items() if type_policy(task) is None]:
            with transaction.atomic():
                taken += record(Batch(type_policies(folding.lock(undecided)))).accepted
        last = pks[-1]
    return taken

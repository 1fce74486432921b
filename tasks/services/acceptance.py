"""Accepting a task's open effects together."""

from hashlib import blake2b
from typing import NamedTuple

from tasks.derived import derive
from tasks.models.effects import LedgerRow
from tasks.queries.tasks import TaskView
from tasks.rules import refusals
from tasks.rules.access import Principal
from tasks.rules.effects import ACCEPT_EFFECT, OPEN
from tasks.services import decisions


class Waiting(NamedTuple):
    references: list[str]  # as many as can be decided at once
    total: int
    seen: str  # goes into the form and comes back with it


def waiting(pk: int) -> Waiting:
    rows = LedgerRow.objects.filter(task=pk, standing__in=OPEN).order_by("at", "pk")
    if not (found := list(rows.values_list("reference", "standing"))):
        raise refusals.Refused("No effect of this task is open.")
    references = [reference for reference, _ in found[: decisions.MOST_AT_ONCE]]
    return Waiting(references, len(found), blake2b(repr(found).encode(), digest_size=8).hexdigest())


def accept_all(principal: Principal, view: TaskView, seen: str, reason: str) -> None:
    derive.catch_up()
    now = waiting(view.pk)
    if seen != now.seen:
        raise refusals.Refused("The task's open effects have changed since you looked. Look again.")
    asked = (decisions.question(view, ACCEPT_EFFECT, reference) for reference in now.references)
    decisions.answer(
        principal, [decisions.Answer(view.pk, q.kind, q.subject, q.seen, "accepted") for q in asked], reason
    )

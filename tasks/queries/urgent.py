"""The tasks that are costing money or spreading now, the most urgent first."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from tasks.clock import now
from tasks.db.prepared import prepared
from tasks.models.derived import CheckRow, EdgeRow
from tasks.queries import burn, scoped
from tasks.queries.search import WARNED
from tasks.queries.tasks import TaskView, Wait, views
from tasks.queries.visibility import task_rows, visible_to
from tasks.rules.access import Scope
from tasks.rules.checks import DOUBT_CHECKS
from tasks.rules.events import NOT_ENDED
from tasks.rules.units import Money, Time

_CANCELED = ("pending", "honored")


class Urgent(NamedTuple):
    view: TaskView
    rates: dict[str, Money]  # spent in the last minute, by currency; under a cancel, only what came after it


class Group(NamedTuple):
    reason: str
    tasks: list[Urgent]
    more: bool


def now_urgent(scope: Scope, wait: Wait = None, most: int = 3) -> list[Group]:
    """Up to `most` tasks for each reason. A task is listed once, under its gravest."""
    spending = burn.fastest_first()
    spenders = _spenders.at_once(scope, pks=spending) if spending else []
    canceled = {pk for pk, outcome in spenders if outcome in _CANCELED}
    running = {pk for pk, _ in spenders} - canceled
    enough = 4 * most + 1  # even if each of the graver reasons takes some
    after_cancel = burn.after_cancel(canceled)
    # The table of a limited reader's warnings is another each time, so their query cannot be prepared.
    spreading = _all_spreading(enough) if scope is None else _spreading(scope, enough)
    candidates = {
        "after_cancel": list(after_cancel),
        "delegates": [pk for (pk,) in _running_on(scope, enough, at=now())],
        "spending": [pk for pk in spending if pk in running],
        "spreading": [pk for (pk,) in spreading],
    }
    chosen: dict[str, list[int]] = {}
    listed: set[int] = set()
    for reason, pks in candidates.items():
        chosen[reason] = [pk for pk in pks if pk not in listed][: most + 1]
        listed.update(chosen[reason][:most])
    found = {view.pk: view for view in views(list(listed), scope, wait)}
    rates = burn.rates(list(found.values())) | after_cancel
    return [
        Group(reason, [Urgent(found[pk], rates.get(pk, {})) for pk in pks[:most] if pk in found], len(pks) > most)
        for reason, pks in chosen.items()
        if pks
    ]


@prepared
def _spenders(scope: Scope, *, pks: list[int]) -> QuerySet:
    rows = task_rows(scope).filter(Q(outcome__in=_CANCELED) | Q(ended_at=None), pk__among=pks)
    return rows.values_list("pk", "outcome")


def _in_doubt(task: str) -> Exists:
    """A lost or stalled task is doing nothing now, as far as anyone knows. It is among the failed checks."""
    return Exists(CheckRow.objects.filter(name__in=DOUBT_CHECKS, task=OuterRef(task)))


@prepared
def _running_on(scope: Scope, most: int, *, at: Time) -> QuerySet:
    checks = visible_to(scope, CheckRow.objects).filter(name="delegate_still_running", open=True, due__lte=at)
    delegations = EdgeRow.objects.filter(task=OuterRef("task"), delegated_at__isnull=False, target__state__in=NOT_ENDED)
    checks = checks.filter(Exists(delegations.filter(~_in_doubt("target"))))
    return checks.order_by("-since").values_list("task_id")[:most]


def _spreading(scope: Scope, most: int) -> QuerySet:
    warnings = visible_to(scope, scoped.warnings(scope)).filter(WARNED["open"], task__state__in=NOT_ENDED)
    return warnings.filter(~_in_doubt("task")).order_by("-task_id").values_list("task_id").distinct()[:most]


_all_spreading = prepared(lambda most: _spreading(None, most))

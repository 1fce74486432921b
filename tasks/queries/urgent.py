"""The tasks that are costing money or spreading now, the most urgent first."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef

from tasks.clock import now
from tasks.models.derived import CheckRow, EdgeRow
from tasks.queries import burn, scoped
from tasks.queries.search import WARNED, Filters, matching
from tasks.queries.tasks import TaskView, Wait, views
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.checks import DOUBT_CHECKS
from tasks.rules.events import NOT_ENDED
from tasks.rules.units import Money


class Urgent(NamedTuple):
    view: TaskView
    rates: dict[str, Money]  # spent in the last minute, by currency; under a cancel, only what came after it


class Group(NamedTuple):
    reason: str
    tasks: list[Urgent]
    more: bool


def now_urgent(scope: Scope, wait: Wait = None, most: int = 3) -> list[Group]:
    """Up to `most` tasks for each reason. A task is listed once, under its gravest."""
    rows = matching(Filters(), scope)
    spending = burn.fastest_first()
    spenders = rows.filter(pk__among=spending).values_list("pk", "outcome", "ended_at")
    canceled, running = set(), set()
    for pk, outcome, ended_at in spenders if spending else ():
        if outcome in ("pending", "honored"):
            canceled.add(pk)
        elif ended_at is None:
            running.add(pk)
    checks = visible_to(scope, CheckRow.objects).filter(name="delegate_still_running", open=True, due__lte=now())
    warnings = visible_to(scope, scoped.warnings(scope)).filter(WARNED["open"], task__state__in=NOT_ENDED)
    # A lost or stalled task is doing nothing now, as far as anyone knows. It is among the failed checks.
    doubted = CheckRow.objects.filter(name__in=DOUBT_CHECKS)
    delegations = EdgeRow.objects.filter(task=OuterRef("task"), delegated_at__isnull=False, target__state__in=NOT_ENDED)
    checks = checks.filter(Exists(delegations.filter(~Exists(doubted.filter(task=OuterRef("target"))))))
    warnings = warnings.filter(~Exists(doubted.filter(task=OuterRef("task"))))
    enough = 4 * most + 1  # even if each of the graver reasons takes some
    after_cancel = burn.after_cancel(canceled)
    candidates = {
        "after_cancel": list(after_cancel),
        "delegates": list(checks.order_by("-since").values_list("task_id", flat=True)[:enough]),
        "spending": [pk for pk in spending if pk in running],
        "spreading": list(warnings.order_by("-task_id").values_list("task_id", flat=True).distinct()[:enough]),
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

"""What needs a person: how many tasks of each kind, and the first few."""

from typing import NamedTuple

from django.db.models import QuerySet

from tasks.clock import now
from tasks.models.derived import CheckRow
from tasks.models.log import TaskRow
from tasks.queries import scoped
from tasks.queries.search import WARNED
from tasks.queries.tasks import TaskView, Wait, views
from tasks.queries.tracking import open_windows
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.checks import CHECKS

MOST_COUNTED = 999  # The overview is read at each change, so its cost must not grow with what nobody has reviewed.


class Some(NamedTuple):
    total: int
    more: bool  # than the total
    tasks: list[TaskView]


def needing_attention(scope: Scope, wait: Wait = None, most: int = 4) -> dict[str, Some]:
    """The newest first, so that old ones can never hide them."""
    checks = visible_to(scope, CheckRow.objects).filter(open=True, due__lte=now()).exclude(name="no_policy")
    warnings = visible_to(scope, scoped.warnings(scope)).filter(WARNED["open"])
    windows = open_windows(scope).order_by("-requested_at", "-pk").values_list("pk", flat=True)
    waiting, warned, failing = list(windows[: MOST_COUNTED + 1]), _latest_tasks(warnings), _latest_tasks(checks)
    last_stored = TaskRow.objects.filter(pk__among=warned[: 25 * most])
    newest = last_stored.order_by("-started_at", "-pk").values_list("pk", flat=True)
    latest = checks.order_by("-since", "-task_id").values_list("task_id", flat=True)
    kinds = {
        "windows": (len(waiting), waiting[:most]),
        "warned": (len(warned), list(newest[:most]) if warned else []),
        "failing": (len(failing), list(dict.fromkeys(latest[: most * len(CHECKS)]))[:most]),
    }
    found = {view.pk: view for view in views([pk for _, pks in kinds.values() for pk in pks], scope, wait)}
    return {
        kind: Some(min(count, MOST_COUNTED), count > MOST_COUNTED, [found[pk] for pk in pks if pk in found])
        for kind, (count, pks) in kinds.items()
    }


def _latest_tasks(rows: QuerySet) -> list[int]:
    return list(rows.order_by("-task_id").values_list("task_id", flat=True).distinct()[: MOST_COUNTED + 1])

"""What needs a person: how many tasks of each kind, and the first few."""

from typing import NamedTuple

from django.db.models import QuerySet

from tasks.clock import now
from tasks.db.prepared import prepared
from tasks.models.derived import CheckRow
from tasks.models.log import TaskRow
from tasks.queries import scoped
from tasks.queries.search import WARNED
from tasks.queries.tasks import TaskView, Wait, views
from tasks.queries.tracking import open_windows
from tasks.queries.visibility import visible_to
from tasks.rules.access import Scope
from tasks.rules.checks import CHECKS
from tasks.rules.units import Time

MOST_COUNTED = 999  # The overview is read at each change, so its cost must not grow with what nobody has reviewed.


class Some(NamedTuple):
    total: int
    more: bool  # than the total
    tasks: list[TaskView]


def needing_attention(scope: Scope, wait: Wait = None, most: int = 4) -> dict[str, Some]:
    """The newest first, so that old ones can never hide them."""
    # The table of a limited reader's warnings is another each time, so their query cannot be prepared.
    warned = _all_warned.at_once() if scope is None else list(_warned(scope))
    waiting, failing = _waiting.at_once(scope), _failing.at_once(scope, at=now())
    newest = _newest(most, pks=_pks(warned[: 25 * most])) if warned else []
    latest = _latest_failures.at_once(scope, most * len(CHECKS), at=now()) if failing else []
    kinds = {
        "windows": (len(waiting), _pks(waiting[:most])),
        "warned": (len(warned), _pks(newest)),
        "failing": (len(failing), _pks(latest)[:most]),
    }
    found = {view.pk: view for view in views([pk for _, pks in kinds.values() for pk in pks], scope, wait)}
    return {
        kind: Some(min(count, MOST_COUNTED), count > MOST_COUNTED, [found[pk] for pk in pks if pk in found])
        for kind, (count, pks) in kinds.items()
    }


def _pks(rows: list[tuple[int]]) -> list[int]:
    return [pk for (pk,) in dict.fromkeys(rows)]


def _latest_tasks(rows: QuerySet) -> QuerySet:
    return rows.order_by("-task_id").values_list("task_id").distinct()[: MOST_COUNTED + 1]


def _open_checks(scope: Scope, at: Time) -> QuerySet:
    return visible_to(scope, CheckRow.objects).filter(open=True, due__lte=at).exclude(name="no_policy")


def _warned(scope: Scope) -> QuerySet:
    return _latest_tasks(visible_to(scope, scoped.warnings(scope)).filter(WARNED["open"]))


_all_warned = prepared(lambda: _warned(None))


@prepared
def _waiting(scope: Scope) -> QuerySet:
    return open_windows(scope).order_by("-requested_at", "-pk").values_list("pk")[: MOST_COUNTED + 1]


@prepared
def _failing(scope: Scope, *, at: Time) -> QuerySet:
    return _latest_tasks(_open_checks(scope, at))


@prepared
def _latest_failures(scope: Scope, most: int, *, at: Time) -> QuerySet:
    return _open_checks(scope, at).order_by("-since", "-task_id").values_list("task_id")[:most]


@prepared
def _newest(most: int, *, pks: list[int]) -> QuerySet:
    return TaskRow.objects.filter(pk__among=pks).order_by("-started_at", "-pk").values_list("pk")[:most]

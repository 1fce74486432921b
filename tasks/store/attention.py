"""What needs a person: how many tasks of each kind, and the first few."""

from typing import NamedTuple

from django.db.models import Max, QuerySet

from tasks.clock import now
from tasks.models.derived import CheckRow
from tasks.store.queries import Scope, TaskView, views
from tasks.store.search import Filters, matching


class Some(NamedTuple):
    total: int
    tasks: list[TaskView]


def needing_attention(scope: Scope, most: int = 4) -> dict[str, Some]:
    """Open windows, the longest open first; warned tasks and failed checks, the newest first."""
    checks = CheckRow.objects.filter(open=True, due__lte=now())
    checks = checks if scope is None else checks.filter(task__agent__name__in=scope)
    windows = matching(Filters(outcome="pending"), scope).order_by("requested_at", "pk")
    warned = matching(Filters(warning="open"), scope).order_by("-started_at", "-pk")
    queries: dict[str, QuerySet] = {
        "windows": windows.values_list("pk"),
        "warned": warned.values_list("pk"),
        "failing": checks.values_list("task_id").annotate(latest=Max("since")).order_by("-latest", "-task_id"),
    }
    firsts = {kind: [row[0] for row in rows[:most]] for kind, rows in queries.items()}
    found = {view.pk: view for view in views([pk for pks in firsts.values() for pk in pks], scope)}
    return {
        kind: Some(queries[kind].count() if len(pks) == most else len(pks), [found[pk] for pk in pks if pk in found])
        for kind, pks in firsts.items()
    }

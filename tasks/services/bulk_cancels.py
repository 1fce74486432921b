"""Requesting many cancels at once. The set is stored first, and only what is in it is ever requested."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, QuerySet

from tasks.clock import now
from tasks.db import hints
from tasks.db.sql import Columns
from tasks.models.bulk import BulkCancel, Target
from tasks.models.log import TaskRow
from tasks.models.outbox import Attempt
from tasks.queries.search import Filters, matching
from tasks.queries.tasks import refs, visible
from tasks.rules.access import Principal, Scope
from tasks.rules.events import NOT_ENDED
from tasks.rules.targets import Handled, Role
from tasks.services import audit, cancels
from tasks.wire.text import clean

MOST_TARGETS = 20_000
_AT_ONCE = 250  # A transaction of this many keeps other writers waiting only briefly.
_TARGETS = Columns(Target, "bulk_id task_id role handled")


class Refused(Exception):
    pass


class Running(NamedTuple):
    """Tasks that have not ended, newest first."""

    pks: list[int]
    no_url: list[int]  # those of them to which nothing can be sent

    @property
    def any_reachable(self) -> bool:
        return len(self.pks) > len(self.no_url)


def running(pks: Collection[int], scope: Scope) -> Running:
    return _running(visible(scope).filter(pk__among=pks, ended_at=None))


def running_matches(filters: Filters, scope: Scope) -> Running:
    """One more than the limit at most, which is enough to refuse."""
    return _running(_not_ended(filters, scope), MOST_TARGETS + 1)


def count_running_matches(filters: Filters, scope: Scope) -> int:
    return _not_ended(filters, scope).count()


def count_by_agent(pks: Collection[int]) -> list[tuple[str, int]]:
    """Most first."""
    counted = TaskRow.objects.filter(pk__among=pks).values_list("agent__name").annotate(tasks=Count("*"))
    return list(counted.order_by("-tasks", "agent__name"))


def named(names: Collection[tuple[str, str]], scope: Scope) -> dict[tuple[str, str], int]:
    """The pks of those (agent, id) that are known."""
    rows = visible(scope).filter(a2a_id__among={task_id for _, task_id in names})
    found = {(agent, task_id): pk for agent, task_id, pk in rows.values_list("agent__name", "a2a_id", "pk")}
    return {name: found[name] for name in names if name in found}


def with_key(key: str) -> BulkCancel | None:
    return BulkCancel.objects.filter(key=key).first()


def is_used(key: str, pk: int) -> bool:
    """Whether a form has already asked to cancel this task."""
    return Attempt.objects.filter(task=pk, nonce=key).exists()


def check_size(count: int) -> None:
    if count > MOST_TARGETS:
        raise Refused(f"At most {MOST_TARGETS:,} cancels can be requested at once. Choose fewer tasks.")


def request(principal: Principal, key: str, targets: Mapping[int, Role], reason: str, chosen: str) -> BulkCancel:
    """A key that was seen before adds nothing: it only finishes what an interruption left of the first set."""
    check_size(len(targets))
    with transaction.atomic():
        facts = {"by": principal.name, "reason": clean(reason), "chosen": clean(chosen), "requested_at": now()}
        bulk, new = BulkCancel.objects.get_or_create(key=key, defaults=facts)
        if new:
            if len(_in_scope(targets, principal.agents)) < len(targets):
                raise Refused("Some of these tasks are no longer within your access, so nothing was requested.")
            _TARGETS.insert([(bulk.pk, pk, role, "") for pk, role in targets.items()])
            audit.log(principal, "cancel.many", str(bulk.pk), {"tasks": len(targets), "reason": bulk.reason})
    left = list(bulk.targets.filter(handled="").order_by("pk").values_list("task_id", flat=True))
    for start in range(0, len(left), _AT_ONCE):
        _request(principal, bulk, _in_scope(left[start : start + _AT_ONCE], principal.agents))
    return bulk


@transaction.atomic
def _request(principal: Principal, bulk: BulkCancel, pks: list[int]) -> None:
    names = refs(pks, None)
    handled: dict[Handled, list[int]] = defaultdict(list)
    for pk, result in cancels.request_cancels(pks, bulk.by, bulk.reason, bulk.key).items():
        if isinstance(result, Attempt):
            handled["requested"].append(pk)
            if not result.repeat:
                audit.log(principal, "cancel.request", f"{names[pk].agent}/{names[pk].id}", bulk.reason)
        else:
            handled["no_url" if isinstance(result, cancels.NoAgentUrl) else "ended_first"].append(pk)
    for how, some in handled.items():
        bulk.targets.filter(task__among=some, handled="").update(handled=how)
    hints.announce(pks)


def _in_scope(pks: Collection[int], scope: Scope) -> list[int]:
    return list(visible(scope).filter(pk__among=pks).values_list("pk", flat=True))


def _not_ended(filters: Filters, scope: Scope) -> QuerySet[TaskRow]:
    return matching(filters, scope).filter(state__in=NOT_ENDED)


def _running(rows: QuerySet[TaskRow], most: int | None = None) -> Running:
    found = list(rows.order_by("-started_at", "-pk").values_list("pk", "agent__url")[:most])
    return Running([pk for pk, _ in found], [pk for pk, url in found if not url])

"""How a bulk cancel is going."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tasks.clock import now
from tasks.db.sql import select
from tasks.models.bulk import BulkCancel
from tasks.models.outbox import CANCEL, Attempt
from tasks.queries import delegate_costs, delegates, graph, spending
from tasks.queries.visibility import can_see
from tasks.rules import lifecycle, tally
from tasks.rules.access import Scope
from tasks.rules.tally import Tally
from tasks.rules.targets import OUTCOMES, Progress, Role, outcome
from tasks.rules.task import Task

_READ_AT_ONCE = 500


class Standing(NamedTuple):
    pk: int
    role: Role
    outcome: str
    ended: bool
    overdue: bool


class Report(NamedTuple):
    bulk: BulkCancel
    targets: list[Standing]  # in the order requested, which never changes
    hidden: int  # outside the reader's scope

    def totals(self) -> dict[str, int]:
        counts = Counter(target.outcome for target in self.targets)
        return {name: counts[name] for name in OUTCOMES if name in counts}


class Detail(NamedTuple):
    standing: Standing
    task: Task
    attempt: Attempt | None  # the latest
    delegates: Tally | None  # since its own first request, whether or not they are targets too

    @property
    def stopped(self) -> bool:
        return self.task.ended_at is None and lifecycle.is_stopped(self.task)


def report(pk: int, scope: Scope) -> Report | None:
    """None too when the reader may see none of its targets."""
    bulk = BulkCancel.objects.filter(pk=pk).first()
    if bulk is None:
        return None
    query = """
        SELECT agent.name, task.id, role,
            EXISTS (SELECT 1 FROM failed_check WHERE task_id = task.id AND name = 'cancel_overdue' AND due <= %s),
            handled, state, ended_at,
            (SELECT result FROM outbox WHERE task_id = task.id AND purpose = %s ORDER BY id DESC LIMIT 1),
            task.outcome
        FROM bulk_target JOIN task ON task.id = bulk_target.task_id JOIN tasks_agent agent ON agent.id = task.agent_id
        WHERE bulk_id = %s ORDER BY bulk_target.id"""
    rows = select(query, now(), CANCEL, pk)
    targets = []
    for agent, task, role, overdue, *columns in rows:
        if can_see(scope, agent):
            progress = Progress._make(columns)
            ended = progress.ended_at is not None
            targets.append(
                Standing(task, role, outcome(progress, bulk.requested_at), ended, bool(overdue) and not ended)
            )
    return Report(bulk, targets, len(rows) - len(targets)) if targets else None


def details(targets: Sequence[Standing], scope: Scope) -> Iterator[Detail]:
    for start in range(0, len(targets), _READ_AT_ONCE):
        some = targets[start : start + _READ_AT_ONCE]
        pks = [target.pk for target in some]
        tasks, attempts = graph.folded(pks), _latest_attempts(pks)
        starts = {pk: task.requested_at for pk, task in tasks.items() if delegates.has_any(task)}
        delegated = delegate_costs.since(starts, scope)
        for target in some:
            yield Detail(target, tasks[target.pk], attempts.get(target.pk), delegated.get(target.pk))


def cost(targets: Sequence[Standing], scope: Scope) -> Tally:
    """What their cancels came to. One that had ended first is left out, even if an earlier cancel ended it."""
    asked = [target.pk for target in targets if target.outcome != "ended_first"]
    return tally.total(entry.tally for entry in spending.of_tasks(asked, scope))


def including(pk: int, most: int) -> list[BulkCancel]:
    """The latest bulk cancels that a task was part of."""
    if not select("SELECT 1 FROM bulk_target WHERE task_id = %s LIMIT 1", pk):
        return []
    return list(BulkCancel.objects.filter(targets__task=pk).order_by("-pk")[:most])


def main_attempt(bulk: BulkCancel) -> Attempt | None:
    """The request for the task that the others were canceled with, if one could be made."""
    main = bulk.targets.filter(role="task", handled="requested").values("task")
    attempts = Attempt.objects.filter(task__in=main, purpose=CANCEL)
    return attempts.filter(nonce=bulk.key).first() or attempts.filter(requested_at__lte=bulk.requested_at).last()


def _latest_attempts(pks: Collection[int]) -> dict[int, Attempt]:
    attempts = Attempt.objects.filter(task__among=pks, purpose=CANCEL).order_by("pk")
    return {attempt.task_id: attempt for attempt in attempts}

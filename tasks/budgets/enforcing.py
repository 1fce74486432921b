"""Records that a workflow passed a budget and, if that is enforced, requests the cancels.

The record, the alert, the audit entry and the requests are stored together under one lock. So any number of processes
may find the same breach, and any of them may die at any point.
"""

from collections.abc import Collection, Sequence

from tasks.clock import now
from tasks.db import hints
from tasks.db.locks import serialized
from tasks.db.sql import Columns, in_turn
from tasks.models.alerts import Alert, Kind
from tasks.models.budgets import Breach, BreachTask, Budget, Handled
from tasks.models.log import TaskRow
from tasks.models.outbox import Attempt
from tasks.queries import budgets as queries
from tasks.rules import budgets as rules
from tasks.rules.access import Principal
from tasks.rules.refusals import UNREACHABLE
from tasks.rules.units import MOST_MONEY, money_text
from tasks.services import alerts, audit, cancels

_LOCK = "budgets"
_KEY = "by a budget"  # The outbox takes one request with this key for each task, whichever budget makes it.
_BATCH = 250  # tasks to a transaction
_TASKS = Columns(BreachTask, "breach_id task_id handled at")


def act(budget: Budget, members: Sequence[int], passing: rules.Passing, pks: Sequence[int]) -> None:
    """`members` is the workflow, with its first task first, and `pks` are those of them to stop."""
    for start in range(0, len(pks) or 1, _BATCH):
        with in_turn(), serialized(_LOCK):
            if not Budget.objects.select_for_update(no_key=True).filter(pk=budget.pk, changed_at=budget.changed_at):
                return  # It was changed or removed meanwhile.
            breach = Breach.objects.filter(budget=budget, task=members[0]).first()
            breach = breach or Breach(budget=budget, task_id=members[0])
            if fresh := breach.enforced_at is None:
                _describe(breach, budget, passing)
            _handle(budget, breach, passing, pks[start : start + _BATCH])
            if fresh and budget.enforced:
                _tell(budget, breach, pks)
            hints.announce([breach.task_id, *pks[start : start + _BATCH]])


def withdraw(pks: Collection[int]) -> None:
    with in_turn(), serialized(_LOCK):
        observed = Breach.objects.filter(pk__among=pks, enforced_at=None)
        hints.announce(observed.values_list("task_id", flat=True))
        observed.delete()


def _describe(breach: Breach, budget: Budget, passing: rules.Passing) -> None:
    breach.name, breach.limit = budget.name, passing.limit
    breach.amount, breach.currency, breach.duration = budget.amount, budget.currency, budget.duration
    breach.passed_at = min(passing.at, now())  # A charge may be dated in the future.
    breach.spent = max(-MOST_MONEY, min(passing.spent, MOST_MONEY))
    breach.enforced_at = now() if budget.enforced else None
    breach.save()


def _handle(budget: Budget, breach: Breach, passing: rules.Passing, pks: Sequence[int]) -> None:
    earlier = breach.tasks.filter(task__among=pks)
    if budget.enforced:
        earlier = earlier.exclude(handled__in=(Handled.OBSERVED, Handled.NO_URL))
    done = set(earlier.values_list("task_id", flat=True))
    handled = {pk: Handled.OBSERVED for pk in pks if pk not in done}
    if budget.enforced and handled:
        reason = f"The workflow passed its budget of {rules.limit_text(budget.terms, passing.limit)}."
        outcomes = cancels.store_requests(_principal(budget), list(handled), reason, _KEY)
        handled = {
            pk: (Handled.ALREADY if it.repeat else Handled.REQUESTED) if isinstance(it, Attempt) else Handled.NO_URL
            for pk, it in outcomes.items()
            if isinstance(it, Attempt) or it.status == UNREACHABLE  # Else it has just ended.
        }
    _TASKS.upsert([(breach.pk, pk, how.value, now()) for pk, how in handled.items()], keys=2)


def _tell(budget: Budget, breach: Breach, pks: Sequence[int]) -> None:
    root = TaskRow.objects.select_related("agent").defer("folded", "arrivals").get(pk=breach.task_id)
    [outcome] = queries.outcomes([breach], None)
    running = TaskRow.objects.filter(pk__among=pks, ended_at=None)
    asked, stuck = running.exclude(agent__url="").count(), running.filter(agent__url="").count()
    limit = rules.limit_text(breach.terms, breach.limit)
    passed = f"The workflow passed its budget of {limit}."
    text = [passed]
    if outcome.spent is not None:
        text.append(f"It has reported {money_text(outcome.spent)} {breach.currency} so far.")
    if asked:
        text.append(f"A cancel is requested for {rules.count(asked, 'running task')}.")
    if stuck:
        text.append(f"It could not stop {rules.count(stuck, 'task')}: no URL is set for the agent.")
    if not asked and not stuck:
        text.append("None of its tasks was still running.")
    alert = Alert(incident=f"budget {breach.pk}", kind=Kind.BUDGET, agent=root.agent, a2a_id=root.a2a_id, at=now())
    alert.title, alert.text = f"{Kind.BUDGET.label}: {budget.name}", " ".join(text + outcome.cannot_see)
    alert.limited_text = passed  # The figures may include agents outside the reader's access.
    alerts.store([alert])
    detail = {"budget": budget.name, "limit": limit, "tasks": asked, "withoutUrl": stuck}
    audit.log(_principal(budget), "budget.stop", f"{root.agent.name}/{root.a2a_id}", detail)


def _principal(budget: Budget) -> Principal:
    return Principal(f"budget {budget.name}", "operator", sender=f"budget:{budget.pk}")

"""What a budget would have done to recent workflows. The database sums spend; only those over a limit are replayed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

from django.db.models import Count, Q

from tasks import clock
from tasks.db.sql import among, many, select
from tasks.models.agents import Agent
from tasks.models.budgets import Breach, Budget
from tasks.models.log import TaskRow
from tasks.queries import budgets, graph
from tasks.queries.visibility import visible_to
from tasks.rules import budgets as rules
from tasks.rules.access import Scope
from tasks.rules.budgets import MINUTE, Passing, Terms
from tasks.rules.events import NOT_ENDED, TERMINAL
from tasks.rules.task import Task
from tasks.rules.units import Money, Time

DAYS = 30
MOST_LISTED = 10
MOST_TYPES = 1_000

_SLICE = 2_000  # workflows whose charges are in memory at once
_HALF = 2**32


class Stop(NamedTuple):
    task: Task  # the workflow's first
    passing: Passing
    spent_after: Money | None  # None if the workflow reported nothing in the budget's currency
    lower_bound: bool
    running: int  # tasks


class Preview(NamedTuple):
    covered: int  # workflows that began in the last DAYS, or still run
    stopped: int
    spent_after: Money | None
    lower_bound: bool
    unseen: int  # covered workflows with spend that the budget cannot count
    stops: list[Stop]  # those that spent the most afterwards
    cancels_now: int
    running: list[Stop]  # the same, of those that enforcing cancels at once


@dataclass(slots=True)
class _Workflow:
    root: int
    tasks: list[int]
    started_at: Time
    until: Time
    spent: Money | None = None
    running: int = 0
    unseen: bool = False
    canceled: bool = False  # so calls may have been cut off before they reported


class _Passed(NamedTuple):
    workflow: _Workflow
    passing: Passing

    @property
    def spent_after(self) -> Money | None:
        return None if self.workflow.spent is None else max(0, self.workflow.spent - self.passing.spent)

    @property
    def lower_bound(self) -> bool:
        return self.workflow.unseen or self.workflow.canceled or self.workflow.running > 0


def preview(terms: Terms, stored: Budget | None = None) -> Preview:
    """It covers every agent. `stored` is the budget that would take these terms, which cancels a workflow only once."""
    workflows = _workflows(terms, now := clock.now())
    passed = list(_replay(terms, [workflow for workflow in workflows if _is_over(terms, workflow)]))
    done = set(stored.breaches.exclude(enforced_at=None).values_list("task", flat=True)) if stored else set()
    running = _live(terms, [each for each in passed if each.workflow.running and each.workflow.root not in done], now)
    after = [spent for each in passed if (spent := each.spent_after) is not None]
    return Preview(
        covered=len(workflows),
        stopped=len(passed),
        spent_after=sum(after) if after else None,
        lower_bound=any(each.lower_bound for each in passed),
        unseen=0 if terms.amount is None else sum(workflow.unseen for workflow in workflows),
        stops=_costliest(passed),
        cancels_now=len(running),
        running=_costliest(running),
    )


def tallies(scope: Scope) -> dict[int, tuple[int, int]]:
    """By budget: how many workflows it only saw pass it, and how many it acted on."""
    rows = visible_to(scope, Breach.objects).values_list("budget")
    counted = rows.annotate(observed=Count("pk", filter=Q(enforced_at=None)), enforced=Count("enforced_at"))
    return {budget: (observed, enforced) for budget, observed, enforced in counted}


def types() -> list[str]:
    return list(TaskRow.objects.order_by("type").values_list("type", flat=True).distinct()[:MOST_TYPES])


def has_tasks(terms: Terms) -> bool:
    """Whether any task has the budget's type, and its agent if it names one."""
    return TaskRow.objects.filter(type=terms.type, **({"agent__name": terms.agent} if terms.agent else {})).exists()


def _roots(terms: Terms, since: Time) -> list[int]:
    query = f"""
        SELECT task.id, agent.name, task.type FROM task JOIN tasks_agent agent ON agent.id = task.agent_id
        WHERE (state {among()} OR EXISTS (SELECT 1 FROM workflow_member WHERE root_id = task.id))
        AND (started_at >= %s OR ended_at IS NULL OR task.id IN (
            SELECT root_id FROM workflow_member JOIN task part ON part.id = task_id WHERE part.ended_at IS NULL))
        AND NOT EXISTS (SELECT 1 FROM workflow_member WHERE task_id = task.id AND root_id != task.id)"""
    former = {agent.name: agent.former_names for agent in Agent.objects.all()}
    rows = select(query, many({*NOT_ENDED, *TERMINAL}), since)  # A bare message counts only if it delegated.
    return [pk for pk, agent, type in rows if rules.applies(terms, agent, type, former.get(agent, ()))]


def _workflows(terms: Terms, now: Time) -> list[_Workflow]:
    roots = _roots(terms, now - DAYS * 24 * 60 * MINUTE)
    delegates = defaultdict(list)
    query = f"SELECT root_id, task_id FROM workflow_member WHERE root_id {among()} AND task_id != root_id"
    for root, task in select(query, many(roots)):
        delegates[root].append(task)
    pks = many(sorted({*roots}.union(*delegates.values())))

    query = f"SELECT id, started_at, ended_at, state = 'canceled' FROM task WHERE id {among()}"
    tasks = {row[0]: row for row in select(query, pks)}
    # Summed in halves, since SQLite refuses a sum that passes 64 bits.
    query = f"""
        SELECT task_id, SUM(CASE WHEN currency = %s THEN amount / {_HALF} END),
            SUM(CASE WHEN currency = %s THEN amount %% {_HALF} END),
            MAX(CASE WHEN unpriced > 0 OR currency != %s THEN 1 ELSE 0 END)
        FROM charge WHERE task_id {among()} GROUP BY task_id"""
    spend = {row[0]: row for row in select(query, *[terms.currency] * 3, pks)}
    query = "SELECT task_id FROM edge WHERE delegated_at IS NOT NULL AND COALESCE(target_id, 0) = 0"
    partial = {
        pk for (pk,) in select(f"{query} UNION SELECT task_id FROM model_call WHERE state IN ('aborted', 'lost')")
    }

    found = []
    for root in roots:
        _, started_at, _, _ = tasks[root]
        workflow = _Workflow(root, [root, *delegates.get(root, ())], started_at, started_at)
        for pk in workflow.tasks:
            _, started_at, ended_at, canceled = tasks[pk]
            _, high, low, lacking = spend.get(pk, (pk, None, None, True))
            workflow.started_at = min(workflow.started_at, started_at)
            workflow.until = max(workflow.until, now if ended_at is None else ended_at)
            workflow.running += ended_at is None
            workflow.unseen |= bool(lacking) or pk in partial
            workflow.canceled |= bool(canceled)
            if high is not None:
                workflow.spent = (workflow.spent or 0) + int(high) * _HALF + int(low)
        found.append(workflow)
    return found


def _is_over(terms: Terms, workflow: _Workflow) -> bool:
    return (terms.amount is not None and (workflow.spent or 0) > terms.amount) or (
        terms.duration is not None and workflow.until - workflow.started_at > terms.duration
    )


def _replay(terms: Terms, workflows: list[_Workflow]) -> Iterator[_Passed]:
    query = f"SELECT task_id, at, amount FROM charge WHERE task_id {among()} AND currency = %s AND amount IS NOT NULL"
    for start in range(0, len(workflows), _SLICE):
        some, charges = workflows[start : start + _SLICE], defaultdict(list)
        for pk, at, amount in select(query, many({pk for workflow in some for pk in workflow.tasks}), terms.currency):
            charges[pk].append((at, amount))
        for workflow in some:
            own = [charge for pk in workflow.tasks for charge in charges[pk]]
            if passing := rules.passed(terms, own, workflow.started_at, workflow.until):
                yield _Passed(workflow, passing)


def _live(terms: Terms, passed: list[_Passed], now: Time) -> list[_Passed]:
    """Those that a budget which has just been set acts on."""
    alike: dict[Time, list[int]] = defaultdict(list)
    for each in passed:
        alike[rules.live_since(terms, each.workflow.started_at, now, changed=True)] += each.workflow.tasks
    restored_at, heard = budgets.restored_at(), set[int]()
    for since, pks in alike.items():
        events = budgets.live_events(pks, since, restored_at, now)
        heard.update(events.values_list("task", flat=True).distinct())
    return [each for each in passed if not heard.isdisjoint(each.workflow.tasks)]


def _costliest(passed: list[_Passed]) -> list[Stop]:
    listed = nlargest(MOST_LISTED, passed, key=lambda each: (each.spent_after or 0, each.passing.at))
    firsts = graph.folded([each.workflow.root for each in listed])
    return [
        Stop(firsts[each.workflow.root], each.passing, each.spent_after, each.lower_bound, each.workflow.running)
        for each in listed
    ]

"""Finds the live workflows that are over a budget. A look writes nothing unless there is something new to do."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tasks.budgets import enforcing
from tasks.clock import now
from tasks.db.faults import is_outage
from tasks.db.sql import among, many, select, select_at_once
from tasks.derived import freshness
from tasks.models.agents import Agent
from tasks.models.budgets import Breach, BreachTask, Budget, Handled
from tasks.models.log import TaskRow
from tasks.models.workflows import MemberRow
from tasks.queries import budgets as queries
from tasks.queries.workflows import roots_of
from tasks.rules import budgets as rules
from tasks.rules.events import NOT_ENDED, STATES
from tasks.rules.units import SECOND, Money, Time
from tasks.rules.workflows import joined

log = logging.getLogger(__name__)

_DERIVED_WITHIN = 5 * SECOND  # A running time that is up sooner is not left to the job that derives.


class _Member(NamedTuple):
    pk: int
    started_at: Time
    ended_at: Time | None
    has_url: bool


class _Workflow(NamedTuple):
    tasks: list[_Member]  # the first task comes first
    spent: dict[str, Money]  # Each task's total is capped. The exact figure is read before anything is done.
    running: list[_Member]
    started_at: Time
    until: Time  # its end, or the time of the look

    @property
    def pks(self) -> list[int]:
        return [task.pk for task in self.tasks]


def sweep(budgets: Sequence[Budget]) -> dict[int, Time]:
    """Looks at all running workflows that may be live, which also finds whatever no hint told of."""
    quiet_for = rules.QUIET_AT_A_CHANGE + max(budget.duration or 0 for budget in budgets)
    running = TaskRow.objects.filter(state__in=NOT_ENDED, last_at__gt=max(0, now() - quiet_for))
    deadlines = look(budgets, list(running.values_list("pk", flat=True)))
    for budget in budgets:
        if budget.swept_at != budget.changed_at:
            Budget.objects.filter(pk=budget.pk).update(swept_at=budget.changed_at)
            budget.swept_at = budget.changed_at
    return deadlines


def look(budgets: Sequence[Budget], pks: Collection[int]) -> dict[int, Time]:
    """At the workflows of these tasks. Returns when to look again though nothing happens, by first task."""
    waiting = _awaiting(pks)
    roots = _roots(pks) if waiting and _may_pass(budgets, waiting) else _sure_roots(pks, waiting)
    _withdraw(pks, roots)
    applying = _applying(budgets, roots)
    deadlines: dict[int, Time] = {}
    over: list[tuple[Budget, int, _Workflow]] = []
    for root, workflow in _workflows(applying, _currencies(budgets)):
        for budget in applying[root]:
            due = None if budget.duration is None else workflow.started_at + budget.duration
            spent_over = budget.amount is not None and workflow.spent[budget.currency] > budget.amount
            if spent_over or (due is not None and workflow.until > due):
                over.append((budget, root, workflow))
            if due is not None and workflow.running and due >= workflow.until:
                deadlines[root] = min(due, deadlines.get(root, due))
    if over:
        _deal_with(over, deadlines)
    return deadlines


def _roots(pks: Collection[int]) -> set[int]:
    """A cancel cannot be taken back, so no task is taken for a first one while a delegation to it awaits derivation."""
    if (waiting := _awaiting(pks)) and freshness.for_cancel():
        waiting = []
    return _sure_roots(pks, waiting)


def _sure_roots(pks: Collection[int], waiting: Sequence[tuple[int, int]]) -> set[int]:
    """Those that are left out are looked at again when derivation tells that they have moved."""
    return {root for roots in roots_of(pks).values() for root in roots} - {delegate for _, delegate in waiting}


def _awaiting(pks: Collection[int]) -> list[tuple[int, int]]:
    """The delegations by or to these tasks that no workflow reflects yet, as parent and delegate."""
    waiting = """SELECT edge.task_id, task.id FROM edge JOIN task ON task.a2a_id = edge.named_id
        WHERE edge.delegated_at IS NOT NULL AND COALESCE(edge.target_id, task.id) = task.id AND task.id != edge.task_id
        AND NOT EXISTS (SELECT 1 FROM delegation WHERE parent_id = edge.task_id AND delegation.task_id = task.id)"""
    query = f"{waiting} AND edge.task_id {among()} UNION {waiting} AND task.id {among()}"
    return select_at_once(2, query, *[many(pks)] * 2)


def _may_pass(budgets: Sequence[Budget], waiting: Sequence[tuple[int, int]]) -> bool:
    """Whether the workflows that these delegations join could be over a budget. If not, derivation need not hurry."""
    roots = roots_of({pk for pair in waiting for pk in pair})
    workflows = dict(_workflows({root for some in roots.values() for root in some}, _currencies(budgets)))
    at = now()
    for group in joined(roots[parent] + roots[delegate] for parent, delegate in waiting):
        own = [workflows[root] for root in group]
        age = at - min([workflow.started_at for workflow in own])
        for budget in budgets:
            if budget.duration is not None and age + _DERIVED_WITHIN > budget.duration:
                return True
            if budget.amount is not None and sum([workflow.spent[budget.currency] for workflow in own]) > budget.amount:
                return True
    return False


def _currencies(budgets: Sequence[Budget]) -> set[str]:
    return {budget.currency for budget in budgets if budget.amount is not None}


def _withdraw(changed: Collection[int], roots: Collection[int]) -> None:
    """What was only observed of a task that has turned out to be a delegate is no longer true."""
    query = f"""SELECT id, task_id FROM budget_breach WHERE enforced_at IS NULL
                AND task_id IN (SELECT task_id FROM delegation WHERE task_id {among()} OR parent_id {among()})"""
    if pks := [pk for pk, task in select(query, *[many(changed)] * 2) if task not in roots]:
        enforcing.withdraw(pks)


def _applying(budgets: Sequence[Budget], roots: Collection[int]) -> dict[int, list[Budget]]:
    alike = defaultdict(list)
    rows = select_at_once(4, f"SELECT id, agent_id, type, state FROM task WHERE id {among()}", many(roots))
    # A request that was answered by a bare message is no task, but the tasks that it delegated to can be stopped.
    bare = [pk for pk, _, _, state in rows if state not in STATES]
    delegating = set(MemberRow.objects.filter(root__among=bare).values_list("root_id", flat=True)) if bare else ()
    for pk, agent, type, state in rows:
        if state in STATES or pk in delegating:
            alike[agent, type].append(pk)
    agents = {agent.pk: agent for agent in Agent.objects.filter(pk__among={agent for agent, _ in alike})}
    found = {}
    for (agent, type), pks in alike.items():
        if some := [b for b in budgets if rules.applies(b.terms, agents[agent].name, type, agents[agent].former_names)]:
            found.update(dict.fromkeys(pks, some))
    return found


def _workflows(roots: Collection[int], currencies: Collection[str]) -> Iterator[tuple[int, _Workflow]]:
    if not roots:
        return
    members = {root: [root] for root in roots}
    query = f"""SELECT root_id, task_id FROM workflow_member WHERE root_id {among()} AND depth > 0
                ORDER BY depth, task_id"""
    for root, pk in select_at_once(2, query, many(roots)):
        members[root].append(pk)
    every = {pk for pks in members.values() for pk in pks}
    query = f"""SELECT task.id, started_at, ended_at, (SELECT url != '' FROM tasks_agent WHERE id = task.agent_id)
                FROM task WHERE task.id {among()}"""
    tasks = {row[0]: _Member._make(row) for row in select_at_once(4, query, many(every))}
    query = f"SELECT task_id, currency, amount FROM task_spend WHERE task_id {among()}"
    rows = select_at_once(3, query, many(every)) if currencies else ()
    spent = {(pk, currency): total for pk, currency, total in rows}
    at = now()
    for root, pks in members.items():
        if len(pks) == 1:  # Most tasks are alone, and this way is three times as quick.
            task, totals = tasks[root], {currency: spent.get((root, currency), 0) for currency in currencies}
            running, until = ([task], at) if task.ended_at is None else ([], task.ended_at)
            yield root, _Workflow([task], totals, running, task.started_at, until)
            continue
        totals = {currency: sum([spent.get((pk, currency), 0) for pk in pks]) for currency in currencies}
        own = [tasks[pk] for pk in pks]
        running = [task for task in own if task.ended_at is None]
        until = at if running else max([task.ended_at or 0 for task in own])
        yield root, _Workflow(own, totals, running, min([task.started_at for task in own]), until)


def _deal_with(over: Sequence[tuple[Budget, int, _Workflow]], deadlines: dict[int, Time]) -> None:
    roots = {root for _, root, _ in over}
    breaches = {(b.budget_id, b.task_id): b for b in Breach.objects.filter(task__among=roots)}
    rows = BreachTask.objects.filter(breach__among=[b.pk for b in breaches.values()], task__ended_at=None)
    handled = {(breach, task): how for breach, task, how in rows.values_list("breach_id", "task_id", "handled")}
    news = []
    for budget, root, workflow in over:
        breach = breaches.get((budget.pk, root))
        todo = [t for t in workflow.running if not breach or _is_owed(budget, t, handled.get((breach.pk, t.pk)))]
        if todo or not breach:
            news.append((budget, root, workflow, todo))
    if not news:
        return
    restored_at = queries.restored_at()
    news = [new for new in news if _is_live(new[0], new[2], restored_at)]
    first = _roots({root for _, root, _, _ in news})  # A delegation may have been stored since the look began.
    for budget, root, workflow, todo in news:
        if root not in first:
            deadlines[root] = now()
            continue
        try:
            _act(budget, workflow, todo)
        except Exception as error:
            if is_outage(error):
                raise  # The job starts again, with a sweep.
            log.exception("Acting on a budget failed", extra={"budget": budget.name})  # Others must not suffer.


def _is_owed(budget: Budget, task: _Member, handled: str | None) -> bool:
    if handled is None:
        return True
    return budget.enforced and (handled == Handled.OBSERVED or (handled == Handled.NO_URL and task.has_url))


def _is_live(budget: Budget, workflow: _Workflow, restored_at: Time) -> bool:
    at = now()
    since = rules.live_since(budget.terms, workflow.started_at, at, changed=budget.swept_at != budget.changed_at)
    return queries.live_events(workflow.pks, since, restored_at, at).exists()


def _act(budget: Budget, workflow: _Workflow, todo: Sequence[_Member]) -> None:
    query = f"SELECT at, amount FROM charge WHERE task_id {among()} AND currency = %s AND amount IS NOT NULL"
    charges = select(query, many(workflow.pks), budget.currency)
    passing = rules.passed(budget.terms, charges, workflow.started_at, workflow.until)
    # One that was over and done with before the budget was set is history.
    if passing and (todo or passing.at >= budget.changed_at):
        enforcing.act(budget, workflow.pks, passing, [task.pk for task in todo])

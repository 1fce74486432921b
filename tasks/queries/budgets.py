"""Budgets, the workflows that passed them, and what came of that."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple, cast

import msgspec
from django.db.models import Max, OuterRef, QuerySet, Subquery

from tasks.clock import now
from tasks.db.sql import among, many, select
from tasks.models.access import AuditEntry
from tasks.models.budgets import Breach, Budget, Handled
from tasks.models.log import EventRow
from tasks.models.outbox import CANCEL, Attempt, Result
from tasks.queries import delegates, graph
from tasks.queries.visibility import can_see, visible_to
from tasks.queries.workflows import roots_of
from tasks.rules import budgets as rules
from tasks.rules.access import Scope
from tasks.rules.calls import is_lower_bound
from tasks.rules.events import FILE, OPERATOR
from tasks.rules.task import Calls, Ledger, Task
from tasks.rules.units import Money, Time

_NOT_STOPPED = {
    Handled.NO_URL.value: "no URL is set for the agent",
    Result.REFUSED.value: "the agent refused the cancel",
    Result.NOT_FOUND.value: "the agent does not know the task",
    Result.UNREACHABLE.value: "the agent cannot be reached",
    Result.NO_ANSWER.value: "the agent did not answer",
    Result.EXPIRED.value: "the request expired",
}


class Outcome(NamedTuple):
    """A breach as it stands now. The figures cover the tasks that the reader may see, and grow while any runs."""

    breach: Breach
    spent: Money | None  # by the whole workflow, in the budget's currency; None if nothing was reported in it
    over: Money | None  # the overshoot: spend beyond the amount. None if the budget has no amount, or it was kept.
    over_time: int | None  # the same for running time, in microseconds
    lower_bound: bool  # show `spent` and `over` as "at least"
    running: int  # tasks that have not ended
    handled: dict[str, int]  # how many tasks, by `Handled`
    cannot_see: list[str]  # sentences
    could_not_stop: list[str]  # sentences, on tasks that still run


class Standing(NamedTuple):
    """A budget that applies to a workflow, passed or not."""

    budget: Budget
    spent: Money | None  # None if nothing was reported in its currency
    ran: int  # microseconds
    cannot_see: list[str]
    lower_bound: bool  # show `spent` as "at least"


class _Figures(msgspec.Struct, gc=False):
    """All that budgets read of a stored `Task`. Decoding the rest would triple the time of a large workflow's page."""

    state: str = "unknown"
    first_at: Time | None = None
    ended_at: Time | None = None  # replaced by the column, which also has the answer of a bare message
    ledgers: dict[str, Ledger] = {}
    unpriced: Ledger | None = None
    calls: Calls | None = None


class _Workflow(NamedTuple):
    tasks: list[Task]
    unknown: int
    hidden: int

    @property
    def ran(self) -> int:
        last_end = max(now() if task.ended_at is None else task.ended_at for task in self.tasks)
        return max(0, last_end - min(task.first_at or last_end for task in self.tasks))

    @property
    def lower_bound(self) -> bool:
        """As on the workflow's page."""
        lacks = (is_lower_bound(t) or not t.ledgers or (t.unpriced and t.unpriced.total) for t in self.tasks)
        return bool(self.unknown or self.hidden or any(lacks))

    def spent(self, terms: rules.Terms) -> Money | None:
        return rules.spent(terms, self.tasks) if any(terms.currency in task.ledgers for task in self.tasks) else None

    def cannot_see(self, terms: rules.Terms) -> list[str]:
        outside = f"It also counts {rules.count(self.hidden, 'task')} outside your access, left out here."
        return rules.cannot_see(terms, self.tasks, self.unknown) + [outside] * bool(self.hidden)


class Workflows(dict[int, _Workflow]):
    """By first task, each read when it is first needed. A page passes one to both `standings` and `outcomes`."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __missing__(self, root: int) -> _Workflow:
        return self.setdefault(root, _workflow(root, self._scope))


def budgets(scope: Scope) -> list[Budget]:
    """By name. Those for any agent are shown to everyone."""
    return [budget for budget in Budget.objects.order_by("name") if can_see(scope, budget.agent or None)]


def in_use() -> bool:
    """Whether there is any budget, or the breach of one that was removed."""
    return bool(select("SELECT 1 FROM budget UNION ALL SELECT 1 FROM budget_breach LIMIT 1"))


def breaches(scope: Scope) -> QuerySet[Breach]:
    """Newest first, each with its `task` and `task.agent`. Filter by `budget`, or by a workflow's first `task`."""
    found = visible_to(scope, Breach.objects).select_related("task__agent").defer("task__folded", "task__arrivals")
    return found.order_by("-pk")


def breaches_touching(pk: int, scope: Scope) -> QuerySet[Breach]:
    """Those of the workflows that this task begins or works for."""
    return breaches(scope).filter(task__among=[pk, *roots_of([pk])[pk]])


def standings(root: int, scope: Scope, workflows: Workflows | None = None) -> list[Standing]:
    """The budgets that apply to the workflow that this task begins. A delegate has none of its own."""
    if not (every := budgets(scope)) or root not in roots_of([root])[root]:
        return []
    task = graph.folded([root])[root]
    if task.is_bare_message and not delegates.has_any(task):
        return []
    if not (applying := [b for b in every if rules.applies(b.terms, task.agent, task.type, task.agent_names)]):
        return []
    workflow = _workflow(root, scope) if workflows is None else workflows[root]
    ran, cut_short = workflow.ran, workflow.lower_bound
    unseen = [workflow.cannot_see(budget.terms) for budget in applying]
    return [
        Standing(budget, workflow.spent(budget.terms), ran, sentences, cut_short or bool(sentences))
        for budget, sentences in zip(applying, unseen, strict=True)
    ]


def outcomes(found: Iterable[Breach], scope: Scope, workflows: Workflows | None = None) -> list[Outcome]:
    """Each reads its whole workflow, so pass a page of breaches at most."""
    workflows = Workflows(scope) if workflows is None else workflows
    return [_outcome(breach, workflows[breach.task_id], scope) for breach in found]


def restored_at() -> Time:
    """When a backup was last restored. What arrived before that is not live."""
    return AuditEntry.objects.filter(action="restore").aggregate(at=Max("at"))["at"] or 0


def live_events(pks: Collection[int], since: Time, restored: Time, at: Time) -> QuerySet[EventRow]:
    """The events that show these tasks to be live. `since` is from `rules.live_since`."""
    heard = EventRow.objects.filter(
        task__among=pks,
        received_at__gt=max(since, restored),
        at__gt=min(since, at - rules.QUIET_AT_A_CHANGE),  # A sender's clock may be hours behind.
    )
    return heard.exclude(source__in=(FILE, OPERATOR)).exclude(imported=True)


def _workflow(root: int, scope: Scope) -> _Workflow:
    below = delegates.of([root], scope)
    decode = msgspec.json.Decoder(_Figures).decode
    tasks = []
    for blob, ended_at in select(f"SELECT folded, ended_at FROM task WHERE id {among()}", many([root, *below.depths])):
        tasks.append(figures := decode(blob))
        figures.ended_at = ended_at
    return _Workflow(cast(list[Task], tasks), len(below.unknown), below.hidden)


def _outcome(breach: Breach, workflow: _Workflow, scope: Scope) -> Outcome:
    spent, unseen = workflow.spent(breach.terms), workflow.cannot_see(breach.terms)
    latest = Attempt.objects.filter(task=OuterRef("task"), purpose=CANCEL).order_by("-pk").values("result")[:1]
    rows = visible_to(scope, breach.tasks.all()).annotate(result=Subquery(latest))
    handled: Counter[str] = Counter()
    stuck: Counter[str] = Counter()
    for how, result, ended_at in rows.values_list("handled", "result", "task__ended_at"):
        handled[how] += 1
        if ended_at is None and how != Handled.OBSERVED and (why := _NOT_STOPPED.get(how) or _NOT_STOPPED.get(result)):
            stuck[why] += 1
    return Outcome(
        breach,
        spent,
        over=_beyond(spent or 0, breach.amount),
        over_time=_beyond(workflow.ran, breach.duration),
        lower_bound=bool(unseen) or workflow.lower_bound,
        running=sum(task.ended_at is None for task in workflow.tasks),
        handled=dict(handled),
        cannot_see=unseen,
        could_not_stop=[f"It could not stop {rules.count(n, 'task')}: {why}." for why, n in sorted(stuck.items())],
    )


def _beyond(figure: int, most: int | None) -> int | None:
    return figure - most if most is not None and figure > most else None

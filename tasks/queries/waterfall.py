"""A task and all that it delegated, as a tree with times and spend. It reads columns, so it suits any size."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from django.db.models import Exists, Max, OuterRef, Q

from tasks.clock import now
from tasks.db.sql import among, many, select
from tasks.models.derived import CallRow, CheckRow, SpendRow
from tasks.models.log import TaskRow
from tasks.queries import delegates, graph, workflows
from tasks.queries.tasks import Ref, TaskView, refs
from tasks.queries.visibility import can_see
from tasks.rules import calls
from tasks.rules.access import Scope
from tasks.rules.checks import DOUBT_CHECKS
from tasks.rules.events import BARE_MESSAGE
from tasks.rules.task import Calls, Estimate, Ledger, Task
from tasks.rules.units import Time

_HALF = 2**32  # Amounts are summed in halves, so that no sum overflows.
_COLUMNS = "state, started_at, ended_at, last_at, requested_at"


@dataclass(slots=True, eq=False)
class Member:
    """Of a task that is unknown, or outside the reader's access, only its place in the tree is given."""

    ref: Ref
    parent: "Member | None"  # of several, the nearest to the first task
    depth: int
    state: str | None = None
    started_at: Time = 0
    ended_at: Time | None = None
    last_at: Time | None = None
    requested_at: Time | None = None
    charged_at: Time | None = None  # its latest charge
    # In these, the window opens at the workflow's cancel request and never closes.
    ledgers: dict[str, Ledger] = field(default_factory=dict)
    unpriced: Ledger | None = None

    @property
    def running(self) -> bool:
        return self.state is not None and self.ended_at is None

    @property
    def reported(self) -> bool:
        return bool(self.ledgers or self.unpriced)

    @property
    def has_unpriced(self) -> bool:
        return bool(self.unpriced and self.unpriced.total)


class Tree(NamedTuple):
    pk: int
    members: list[Member]  # each followed by its delegates, in the order of delegation
    seen: dict[int, Member]  # those that are known and within the reader's access, nearest first
    requested_at: Time | None
    hidden: int
    unknown: int

    @property
    def first(self) -> Member:
        return self.members[0]

    @property
    def messages(self) -> int:
        """Requests that were answered by a bare message. Each has a place and spend, and is no task."""
        return sum(member.state == BARE_MESSAGE for member in self.seen.values())

    @property
    def tasks(self) -> int:
        return len(self.members) - self.messages

    @property
    def running(self) -> list[int]:
        return [pk for pk, member in self.seen.items() if member.running]

    @property
    def silent(self) -> int:
        """How many reported no spend."""
        return sum(not member.reported for member in self.seen.values())

    def spend(self, members: Iterable[Member]) -> Task:
        """As if they were one task, whose window opened at the cancel request."""
        ledgers: dict[str, Ledger] = defaultdict(Ledger)
        tokens = Ledger()
        for member in members:
            for currency, ledger in member.ledgers.items():
                _add(ledgers[currency], ledger)
            if member.unpriced:
                _add(tokens, member.unpriced)
        return Task("", "", requested_at=self.requested_at, ledgers=dict(ledgers), unpriced=tokens)


class Lacking(NamedTuple):
    """What a workflow's total lacks."""

    lower_bounds: set[int]  # tasks whose own total is "at least"
    estimate: Estimate

    def any_of(self, members: Iterable[Member]) -> bool:
        """Whether these may have spent more than is reported of them."""
        return any(not each.reported or each.has_unpriced or each.ref.pk in self.lower_bounds for each in members)


class _Seen(msgspec.Struct):
    """The little of a stored task that says whether its total is complete."""

    state: str = "unknown"
    calls: Calls | None = None


def tree(pk: int, scope: Scope) -> Tree:
    """The task must be within the scope. Each task is in the tree once, despite cycles and shared delegates."""
    pks = graph.walk([pk], "up", where="edge.delegated_at IS NOT NULL")
    query = f"""SELECT edge.task_id, target_id, COALESCE(agent.name, named_agent), named_id, {_COLUMNS}
                FROM edge LEFT JOIN task ON task.id = edge.target_id
                LEFT JOIN tasks_agent agent ON agent.id = task.agent_id
                WHERE edge.task_id {among()} AND delegated_at IS NOT NULL ORDER BY edge.task_id, number"""
    edges = defaultdict(list)
    for row in select(query, many(pks)):
        edges[row[0]].append(row)
    [columns] = select(f"SELECT {_COLUMNS} FROM task WHERE id = %s", pk)
    first = Member(refs([pk], scope)[pk], None, 0, *columns)

    seen, hidden, unknown = {pk: first}, set(), set()
    below: dict[Member, list[Member]] = defaultdict(list)
    waiting = deque([(pk, first)])
    while waiting:
        owner, parent = waiting.popleft()
        for _, target, agent, task_id, *columns in edges.get(owner, ()):
            if target in seen or target in hidden or (target is None and (agent, task_id) in unknown):
                continue
            if not can_see(scope, agent) or (target is None and parent.ref.hidden):
                member = Member(Ref(target, None, None, hidden=True), parent, parent.depth + 1)
            else:
                known = () if target is None else columns
                member = Member(Ref(target, agent, task_id), parent, parent.depth + 1, *known)
            below[parent].append(member)
            if target is None:
                unknown.add((agent, task_id))
                continue
            waiting.append((target, member))
            if member.ref.hidden:
                hidden.add(target)
            else:
                seen[target] = member

    members, stack = [], [first]
    while stack:
        members.append(member := stack.pop())
        stack += reversed(below.get(member, ()))
    requested_at = _requested_at(first, seen.values())
    _add_spend(seen, requested_at)
    return Tree(pk, members, seen, requested_at, len(hidden), len(unknown))


def _requested_at(first: Member, members: Iterable[Member]) -> Time | None:
    """The first task's request. Once that task has ended, a workflow can only be canceled through its delegates."""
    if first.requested_at is not None or first.ended_at is None:
        return first.requested_at
    return min((at for each in members if (at := each.requested_at) is not None and at >= first.ended_at), default=None)


def _add_spend(members: dict[int, Member], requested_at: Time | None) -> None:
    """A charge that spans the request is uncertain, as in a task's own window."""
    query = f"""SELECT task_id, currency, CASE WHEN start >= %s THEN 'window' WHEN at >= %s THEN 'uncertain' END,
                    SUM(amount / {_HALF}), SUM(amount %% {_HALF}), MAX(CASE WHEN at <= %s THEN at END),
                    SUM(unpriced / {_HALF}), SUM(unpriced %% {_HALF})
                FROM charge WHERE task_id {among()} GROUP BY 1, 2, 3"""
    for pk, currency, part, high, low, at, *halves in select(query, requested_at, requested_at, now(), many(members)):
        member = members[pk]
        if at is not None:
            member.charged_at = max(at, member.charged_at or at)
        if high is not None:
            _charge(member.ledgers.setdefault(currency, Ledger()), part, int(high) * _HALF + int(low))
        if tokens := int(halves[0]) * _HALF + int(halves[1]):
            member.unpriced = member.unpriced or Ledger()
            _charge(member.unpriced, part, tokens)
    # A running total of 0 is a report, though it makes no charge.
    uncharged = SpendRow.objects.filter(task__among=[pk for pk, member in members.items() if not member.ledgers])
    for pk, currency in uncharged.values_list("task_id", "currency"):
        members[pk].ledgers[currency] = Ledger()


def _charge(ledger: Ledger, part: str | None, amount: int) -> None:
    ledger.total += amount
    if part:
        # Tokens that a later charge pays for count as negative there, and may have come before the request.
        setattr(ledger, part, max(0, getattr(ledger, part) + amount))
        ledger.window_reported = True


def _add(ledger: Ledger, more: Ledger) -> None:
    ledger.total += more.total
    ledger.window += more.window
    ledger.uncertain += more.uncertain
    ledger.window_reported |= more.window_reported


def lacking(found: Tree) -> Lacking:
    """Only a task that was canceled, or has model calls, can lack anything. Of those, only the calls are decoded."""
    may_lack = Q(state="canceled") | Exists(CallRow.objects.filter(task=OuterRef("pk")))
    rows = TaskRow.objects.filter(may_lack, pk__among=found.seen).values_list("pk", "folded")
    decode, lower_bounds, estimate = msgspec.json.Decoder(_Seen).decode, set(), Estimate()
    for pk, blob in rows.iterator():
        part = decode(blob)
        if calls.is_lower_bound(task := Task("", "", state=part.state, calls=part.calls)):
            lower_bounds.add(pk)
            estimate = estimate.plus(calls.estimate(task).missing)
    return Lacking(lower_bounds, estimate)


def failing(found: Tree) -> set[int]:
    """The tasks that have an open failed check."""
    query = f"SELECT task_id FROM failed_check WHERE task_id {among()} AND open AND due <= %s AND name != 'no_policy'"
    return {pk for (pk,) in select(query, many(found.seen), now())}


def in_doubt(running: Collection[int]) -> int:
    """How many of these tasks are lost or stalled."""
    rows = CheckRow.objects.filter(task__among=running, name__in=DOUBT_CHECKS)
    return rows.values("task_id").distinct().count()


def last_sign_of_life(running: Collection[int]) -> Time:
    return TaskRow.objects.filter(pk__among=running).aggregate(at=Max("quiet_since"))["at"] or 0


def delegators(pk: int, scope: Scope, most: int) -> list[Ref]:
    """The tasks that delegated to this one."""
    query = """SELECT DISTINCT task_id FROM edge WHERE target_id = %s AND task_id != target_id
               AND delegated_at IS NOT NULL ORDER BY task_id LIMIT %s"""
    return [ref for _, ref in sorted(refs([owner for (owner,) in select(query, pk, most)], scope).items())]


def topmost(pk: int, scope: Scope) -> Ref:
    """The first task of its workflow. If that is hidden, the furthest above it that the reader may see, or itself."""
    for _, root in sorted(refs(workflows.roots_of([pk])[pk], scope).items()):
        if not root.hidden:
            return root
    above = graph.walk([pk], "down", where="edge.delegated_at IS NOT NULL")
    named = refs(above, scope)
    return next(named[each] for each in reversed(above) if not named[each].hidden)


def workflow_of(view: TaskView, scope: Scope) -> Ref | None:
    """The task whose workflow page shows the most around this one. None if it neither delegates nor is a delegate."""
    return topmost(view.pk, scope) if delegates.has_any(view.task) or delegators(view.pk, scope, 1) else None

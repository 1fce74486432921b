"""A workflow is a task and all that it delegated, at any depth, each task counted once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from tasks.rules.calls import is_lower_bound
from tasks.rules.task import Task
from tasks.rules.units import Money, Time


class Member(NamedTuple):
    task: int
    root: int
    parent: int | None
    depth: int


@dataclass(slots=True)
class Total:
    """What a workflow's tasks come to. Every figure but `hidden` is of those that the reader may see."""

    tasks: int = 0
    messages: int = 0  # requests that were answered by a bare message: no tasks, though their spend counts
    spend: dict[str, Money] = field(default_factory=dict)  # by currency; empty if none was reported
    unpriced: int = 0  # tokens
    silent: int = 0  # tasks that reported no spend
    lower_bound: bool = False  # some task's own total is one
    running: int = 0
    started_at: Time | None = None
    last_ended_at: Time | None = None
    hidden: int = 0  # tasks outside the reader's scope
    unknown: int = 0  # named in a delegation, and never heard of

    @property
    def members(self) -> int:
        return self.tasks + self.messages + self.hidden + self.unknown

    @property
    def ended_at(self) -> Time | None:
        return None if self.running else self.last_ended_at

    @property
    def at_least(self) -> bool:
        """Whether the workflow may have cost more than `spend`."""
        return bool(self.lower_bound or self.unpriced or self.silent or self.hidden or self.unknown)

    def add(self, task: Task) -> None:
        self.tasks += not task.is_bare_message
        self.messages += task.is_bare_message
        for currency, ledger in task.ledgers.items():
            self.spend[currency] = self.spend.get(currency, 0) + ledger.total
        self.unpriced += task.unpriced.total if task.unpriced else 0
        self.silent += not (task.ledgers or task.unpriced)
        self.lower_bound |= is_lower_bound(task)
        if task.first_at is not None and (self.started_at is None or task.first_at < self.started_at):
            self.started_at = task.first_at
        if (end := task.over_at) is None:
            self.running += 1
        elif self.last_ended_at is None or end > self.last_ended_at:
            self.last_ended_at = end


def place(tasks: Sequence[int], delegates: Mapping[int, Sequence[int]], above: Iterable[Member]) -> list[Member]:
    """The workflows of `tasks`, which are in order of their start and include all of their own delegates.

    `above` has the places of the other tasks that delegate to them.
    """
    waiting = [(up.depth + 1, up.task, task, up.root) for up in above for task in delegates[up.task]]
    outside = {parent for _, parent, _, _ in waiting}
    waiting += [(0, 0, root, root) for root in _roots(tasks, delegates, outside)]
    heapify(waiting)
    placed: dict[int, set[int]] = defaultdict(set)
    members = []
    while waiting:  # Nearest first and then by parent, so the order in which delegations came makes no difference.
        depth, parent, task, root = heappop(waiting)
        if task not in placed[root]:
            placed[root].add(task)
            members.append(Member(task, root, parent if depth else None, depth))
            for delegate in delegates.get(task, ()):
                heappush(waiting, (depth + 1, task, delegate, root))
    return members


def _roots(tasks: Sequence[int], delegates: Mapping[int, Sequence[int]], outside: Iterable[int]) -> list[int]:
    """Those that nothing delegated to, and the earliest of each circle that nothing outside it delegated to."""
    candidates = _unreached([*outside, *tasks], delegates)
    # A candidate can only be reached from a later one.
    inside = set(tasks)
    return [task for task in _unreached(candidates[::-1], delegates) if task in inside and delegates.get(task)]


def _unreached(tasks: Sequence[int], delegates: Mapping[int, Sequence[int]]) -> list[int]:
    """Those that cannot be reached from one before them."""
    found, seen = [], set()
    for first in tasks:
        if first not in seen:
            found.append(first)
            waiting = [first]
            while waiting:
                if (task := waiting.pop()) not in seen:
                    seen.add(task)
                    waiting += delegates.get(task, ())
    return found


def joined(groups: Iterable[Iterable[int]]) -> list[set[int]]:
    """The groups, with those that overlap made one."""
    found: dict[int, set[int]] = {}
    for group in groups:
        largest, *others = sorted((found.setdefault(pk, {pk}) for pk in group), key=len, reverse=True)
        for other in others:
            if other is not largest:
                largest |= other
                found.update(dict.fromkeys(other, largest))
    return list({id(group): group for group in found.values()}.values())

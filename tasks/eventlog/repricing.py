"""Changes the prices that are stored with past events, or works out what that would do."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple, TypeAlias

import msgspec

from tasks.db.sql import Columns
from tasks.eventlog import folding, log
from tasks.models.log import EventRow, TaskRow
from tasks.rules import calls, fold
from tasks.rules.events import Event
from tasks.rules.task import Task
from tasks.rules.trail import Trail
from tasks.rules.units import Money, money_text

Edit: TypeAlias = Callable[[Event, str], bool]  # given its agent's default model; True if it changed the event's terms

_TERMS = Columns(EventRow, "id terms")


class Total(NamedTuple):
    usd: Money = 0
    unpriced: int = 0  # tokens
    estimated: Money = 0  # USD, of model calls that reported nothing

    @classmethod
    def of(cls, task: Task) -> "Total":
        usd, unpriced = (ledger.total if ledger else 0 for ledger in (task.ledgers.get("USD"), task.unpriced))
        return cls(usd, unpriced, calls.estimate(task).missing.money.get("USD", 0))

    def plus(self, other: "Total") -> "Total":
        return Total(self.usd + other.usd, self.unpriced + other.unpriced, self.estimated + other.estimated)

    def __str__(self) -> str:
        usd, unpriced = f"{money_text(self.usd)} USD", f"{self.unpriced:,} unpriced tokens"
        reported = usd if not self.unpriced else f"{usd} and {unpriced}" if self.usd else unpriced
        return f"{reported} (an estimated {money_text(self.estimated)} USD more)" if self.estimated else reported


class Repriced(NamedTuple):
    agent: str
    id: str
    before: Total
    after: Total


class Change(NamedTuple):
    """The whole spend of the tasks whose prices change."""

    tasks: int = 0
    before: Total = Total()
    after: Total = Total()

    def plus(self, repriced: Iterable[Repriced]) -> "Change":
        change = self
        for task in repriced:
            change = Change(change.tasks + 1, change.before.plus(task.before), change.after.plus(task.after))
        return change


def apply(pks: Collection[int], edit: Edit) -> list[Repriced]:
    """Store the edited terms, and fold their tasks again. Runs inside a transaction."""
    before = {}
    for locked in folding.lock(pks):
        rows = EventRow.objects.filter(task=locked.pk).values_list("pk", "at", "source", "raw", "terms")
        events = ((row[0], log.restore(locked.agent.name, *row[1:])) for row in rows.iterator(200))
        if terms := [(pk, msgspec.json.encode(e.terms).decode()) for pk, e in events if edit(e, locked.agent.model)]:
            _TERMS.update(terms)
            before[locked.pk] = Total.of(locked.task)
    if not before:
        return []
    folding.refold(before)
    return [Repriced(t.task.agent, t.task.id, before[t.pk], Total.of(t.task)) for t in folding.lock(before)]


def try_out(pks: Collection[int], edit: Edit, first: Edit | None = None) -> Change:
    """What `apply` would change, were `first` applied before it. It folds in memory, and locks nothing."""
    repriced = []
    tasks = TaskRow.objects.filter(pk__among=pks).values_list("pk", "a2a_id", "agent__name", "agent__model")
    for pk, id, agent, default_model in tasks:
        before, after, changed = Task(agent, id), Task(agent, id), False
        for event in log.history(pk, agent):
            if first:
                first(event, default_model)
            fold.apply(before, event, Trail())
            changed |= edit(event, default_model)
            fold.apply(after, event, Trail())
        if changed:
            repriced.append(Repriced(agent, id, Total.of(before), Total.of(after)))
    return Change().plus(repriced)

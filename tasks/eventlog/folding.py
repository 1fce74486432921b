"""Locks and loads tasks, applies events to them, and saves them with their new rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import compress
from operator import ne

import msgspec

from tasks.clock import now
from tasks.db import hints
from tasks.db.sql import Columns, Row, among, execute, many, postgres, select, select_with_bytes
from tasks.eventlog import aside, changes, charge_sums, copies, late_rows, log, rows, shelves
from tasks.eventlog.copies import Copied
from tasks.eventlog.names import load as load_names
from tasks.models.agents import Agent
from tasks.models.aside import Stage
from tasks.models.derived import EdgeRow
from tasks.models.log import TaskRow
from tasks.models.passages import Work
from tasks.rules import fold, late_charges
from tasks.rules.arrival import Arrivals
from tasks.rules.events import Chunk, Event
from tasks.rules.names import Names
from tasks.rules.task import Task
from tasks.rules.trail import Trail
from tasks.rules.units import ALWAYS, SECOND, Time
from tasks.wire import callers

_NEW = Columns(TaskRow, "agent_id a2a_id arrivals folded type state checked started_at context_id")
_ARRIVALS = Columns(TaskRow, "id arrivals")

_CHECKPOINT_EVERY = 256  # events
_EVENTS_AN_INSERT = 64  # that can be folded again in the time that it takes to insert one late charge
UNFOLDED = 2**62  # as `folded_until`: the task is set aside, and its events are only stored until it is folded anew

_encode = msgspec.json.Encoder().encode
_decode_arrivals = msgspec.json.Decoder(Arrivals).decode


def task_decoder() -> Callable[[bytes], Task]:
    """Reads `TaskRow.folded`, which may hold names from before a rename."""
    names = load_names()
    return lambda folded: names.update(shelves.decode(folded))


class LockedTask:
    """A task that is loaded and locked until the transaction ends."""

    __slots__ = (
        "agent",
        "arrivals",
        "copied",
        "names",
        "pk",
        "shelved",
        "spent",
        "task",
        "trail",
        "under_cancel",
        "until",
    )

    def __init__(self, agent: Agent, row: Row, names: Names, resume: bool = True) -> None:
        self.pk, task_id, self.until, self.under_cancel, *copied, size, both = row
        arrivals, folded = both[:size], both[size:]
        self.agent, self.copied, self.names, self.trail = agent, Copied._make(copied), names, Trail()
        try:
            self.arrivals = _decode_arrivals(arrivals)
            self.task = names.update(shelves.decode(folded) if folded and resume else Task(agent.name, task_id))
        except msgspec.DecodeError as error:
            self.arrivals, self.task, self.until = Arrivals(), names.update(Task(agent.name, task_id)), UNFOLDED
            aside.put(self.pk, Stage.FOLD, error)
        self.spent = rows.totals(self.task)  # as stored
        self.shelved = self.task.shelves  # likewise

    def advance(self, events: Iterable[Event]) -> None:
        """Fold events that are in order, and no earlier than those already folded."""
        task = self.task
        for event in events:
            if task.step and task.step % _CHECKPOINT_EVERY == 0:
                self._flush(event.at)
            if self.agent.caller_path and task.named_caller is None:
                task.named_caller = callers.in_metadata(event, self.agent.caller_path, task.has_input)
            fold.apply(task, event, self.trail)
            self.until = event.at
            if self.under_cancel and (event.carried or type(event.body) is not Chunk):
                self.trail.notable = True  # What it spends is part of that cancel's cost.
        self.names.update(task)

    def catch_up(self, events: list[Event]) -> None:
        """Fold events that are in order, and in the log, of which the first is earlier than some already folded."""
        late = [event for event in events if (event.at or ALWAYS) < self.until]
        if not self._can_insert(late):
            self.rewind(late[0].at or ALWAYS)
            return
        rows.write([self])
        for event in late:
            step, later = late_rows.make_room(self.pk, event.at or ALWAYS, self.task.step)
            late_charges.add(self.task, event, step, self.trail)
            self.trail.charges += later
            rows.write([self])
            charge_sums.renew(self.pk, step)
        self.advance(events[len(late) :])

    def _can_insert(self, late: list[Event]) -> bool:
        """Whether these are charges that need no folding again, and are few enough for that to be quicker."""
        if self.task.step <= _CHECKPOINT_EVERY or not all(late_charges.fits(self.task, event) for event in late):
            return False
        query = "SELECT COALESCE(MAX(step), 0) FROM checkpoint WHERE task_id = %s AND at < %s"
        if self.task.step - select(query, self.pk, late[0].at)[0][0] < len(late) * _EVENTS_AN_INSERT:
            return False
        return all(late_rows.was_heard_before(self.pk, event) for event in late)

    def rewind(self, before: Time) -> None:
        """Fold again from the log, starting at the last checkpoint before a time."""
        rows.write([self])  # so that the deletes below find all that was folded
        stored_links = {k.number: k for k in self.task.links.values() if k.number not in self.trail.links}
        query = "SELECT at, folded FROM checkpoint WHERE task_id = %s AND at < %s ORDER BY step DESC LIMIT 1"
        found = select(query, self.pk, before) if self.task.step > _CHECKPOINT_EVERY else None
        self.task = self.names.update(shelves.decode(found[0][1]) if found else Task(self.task.agent, self.task.id))
        self.until = found[0][0] if found else ALWAYS
        for columns in rows.STEPPED:
            kept = self.task.step - (columns is rows.CHECKPOINTS)  # `advance` writes this checkpoint again.
            execute(f"DELETE FROM {columns.table} WHERE task_id = %s AND step > %s", self.pk, kept)
        self.advance(log.history(self.pk, self.agent.name, self.until))
        self.trail.links = {k.number: k for k in self.task.links.values() if k != stored_links.get(k.number)}
        self.trail.notable = self.trail.text = True

    def _flush(self, next_at: Time | None) -> None:
        """Writes the pending rows, and sometimes a checkpoint: the larger the task's state, the more rarely."""
        task = self.task
        rows.write([self])
        charge_sums.extend(self.pk, task.step)
        entries = len(task.artifacts) + len(task.counters) + len(task.links) + len(task.increments)
        entries += len(task.calls.ended) + len(task.calls.open) if task.calls else 0
        stride = _CHECKPOINT_EVERY << (entries // (8 * _CHECKPOINT_EVERY)).bit_length()
        if task.step % stride == 0 and next_at != self.until:  # Never between two events of one instant.
            rows.CHECKPOINTS.insert([(self.pk, task.step, self.until, shelves.encode_whole(task))])


def _locked_rows(agent: Agent, ids: Collection[str]) -> list[Row]:
    """The last value is `arrivals` and then `folded`, and the one before it is the size of the first."""
    columns = ["id", "a2a_id", "folded_until", "under_cancel", *Copied._fields, "LENGTH(arrivals)"]
    both = "arrivals || folded" if postgres() else "CAST(arrivals || folded AS BLOB)"
    order = "ORDER BY a2a_id FOR UPDATE" if postgres() else ""  # The same for all writers, so that none can deadlock.
    query = f"SELECT {', '.join(columns)}, {both} FROM task WHERE agent_id = %s AND a2a_id {among()} {order}"
    return select_with_bytes(len(columns) + 1, query, agent.pk, many(ids))


def lock_or_create(
    ids: Mapping[Agent, Mapping[str, Event | None]], resume: bool = True, names: Names | None = None
) -> dict[tuple[str, str], LockedTask]:
    """Lock tasks, creating those that are new. With each id comes the first event that is about to be folded."""
    agents = sorted(ids, key=lambda agent: agent.pk)
    locked, names = {}, load_names() if names is None else names
    blanks = [_blank(agent, id, ids[agent][id]) for agent in agents for id in sorted(ids[agent])]
    _NEW.insert(blanks, "ON CONFLICT DO NOTHING")
    for agent in agents:
        for row in _locked_rows(agent, ids[agent]):
            locked[agent.name, row[1]] = LockedTask(agent, row, names, resume)
    return locked


def _blank(agent: Agent, task_id: str, first: Event | None) -> Row:
    """With the likeliest values in its indexed columns, whose indexes then need no second write."""
    started_at, context_id = (first.time or 0, first.context_id) if first else (0, None)
    return (agent.pk, task_id, b"{}", b"", agent.name, "working", False, started_at, context_id)


def lock(pks: Collection[int], resume: bool = True) -> list[LockedTask]:
    """Lock existing tasks until the transaction ends."""
    agents = Agent.objects.in_bulk()
    ids: dict[Agent, dict[str, None]] = defaultdict(dict)
    for agent_pk, task_id in TaskRow.objects.filter(pk__among=pks).values_list("agent_id", "a2a_id"):
        ids[agents[agent_pk]][task_id] = None
    return list(lock_or_create(ids, resume).values())


def refold(pks: Collection[int]) -> set[int]:
    """Fold tasks anew from the log, trusting nothing that was derived before. Runs inside a transaction.

    Returns those that could not be. They stay as they were, and are set aside.
    """
    attempt = aside.Attempt(Stage.FOLD)
    attempt.run(_refold, pks)
    aside.clear(set(pks) - attempt.failed, Stage.FOLD, Stage.SHOW)
    return attempt.failed


def _refold(pks: Collection[int]) -> None:
    tasks = lock(pks, resume=False)
    for columns in (*rows.STEPPED, rows.SPEND, shelves.ENTRIES):
        execute(f"DELETE FROM {columns.table} WHERE task_id {among()}", many(pks))
    linked = set(EdgeRow.objects.filter(task__among=pks).values_list("task_id", flat=True).distinct())
    for locked in tasks:
        locked.advance(log.history(locked.pk, locked.agent.name))
        locked.trail.notable = locked.trail.text = locked.trail.warns = True
        if locked.pk in linked:
            execute("DELETE FROM edge WHERE task_id = %s AND number >= %s", locked.pk, len(locked.task.links))
    save(tasks)


def save(tasks: Collection[LockedTask]) -> None:
    rows.write(tasks)
    rows.write_edges(tasks)
    rows.write_spend(tasks)
    updates, stalls, checked = defaultdict(list), False, False
    for locked in tasks:
        trail, stored = locked.trail, locked.copied
        folded = shelves.store(locked.pk, locked.task, locked.shelved)
        copied = copies.of(locked.task, stored, locked.arrivals.historic)
        checked |= trail.notable and copied.checked
        if _is_stalled(locked, stored) != _is_stalled(locked, copied):
            trail.notable = stalls = True
        changed = tuple(map(ne, copied, stored))
        if trail.links or copies.bears_on_warnings(changed):
            trail.notable = trail.warns = True
        named = copies.to_write(changed)
        row = (locked.pk, _encode(locked.arrivals), folded, locked.until, locked.task.last_at)
        updates[named].append((*row, *compress(copied, named)))
    for named, alike in updates.items():
        copies.update_of(named).update(alike)
    notable = [locked for locked in tasks if locked.trail.notable]
    urgent = checked or any(t.under_cancel or t.task.links or t.task.state == "failed" for t in notable)
    marked = [locked for locked in tasks if locked.trail.notable or locked.trail.spent]
    changes.mark([t.pk for t in marked if t.trail.warns], urgent or stalls, [t.pk for t in marked if not t.trail.warns])
    changes.mark_text([locked.pk for locked in tasks if locked.trail.text])
    changes.mark_text([locked.pk for locked in tasks if locked.trail.large], Work.HASH)
    hints.announce(locked.pk for locked in tasks)


def save_arrivals(tasks: Collection[LockedTask]) -> None:
    """For tasks that have no new event."""
    _ARRIVALS.update([(locked.pk, _encode(locked.arrivals)) for locked in tasks])


def _is_stalled(locked: LockedTask, copied: Copied) -> bool:
    return copied.quiet_since is not None and copied.quiet_since + locked.agent.stall_limit * SECOND <= now()

"""Locks and loads tasks, applies events to them, and saves them with their new rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from itertools import compress, islice
from operator import ne

import msgspec
from django.db import transaction

from tasks.clock import now
from tasks.db import hints
from tasks.db.sql import Columns, Row, among, execute, many, postgres, select
from tasks.eventlog import aside, changes, charge_sums, late_rows, log, shelves
from tasks.eventlog.names import load as load_names
from tasks.models.agents import Agent
from tasks.models.aside import Stage
from tasks.models.derived import (
    CallRow,
    ChargeRow,
    ChargeSum,
    Checkpoint,
    EdgeRow,
    EffectRow,
    MessageRow,
    NameRow,
    PieceRow,
    SpendRow,
)
from tasks.models.log import TaskRow
from tasks.models.passages import Work
from tasks.rules import fold, late_charges, liveness
from tasks.rules.arrival import Arrivals
from tasks.rules.checks import may_fail
from tasks.rules.events import BARE_MESSAGE, Chunk, Decision, Event
from tasks.rules.names import Names
from tasks.rules.policy import ERASED
from tasks.rules.task import Decided, Link, ModelCall, Task, Trail
from tasks.rules.units import ALWAYS, MOST_MONEY, SECOND, Money, Time
from tasks.wire import callers

_COPIED = (
    "quiet_since",
    "caller",
    "context_id",
    "type",
    "state",
    "outcome",
    "started_at",
    "requested_at",
    "ended_at",
    "reach_at",
    "checked",
)
_NEW = Columns(TaskRow, "agent_id a2a_id arrivals folded type state checked started_at context_id")
_READ_BY_WARNINGS = tuple(name not in ("quiet_since", "caller", "type", "checked") for name in _COPIED)
_ARRIVALS = Columns(TaskRow, "id arrivals")
_CHARGES = Columns(
    ChargeRow, "task_id step start at currency amount input output unpriced model origin priced_by priced_as"
)
_SPEND = Columns(SpendRow, "task_id currency amount")
_SPEND_KEYS = Columns(SpendRow, "task_id currency")
_CALLS = Columns(CallRow, "task_id step call_id state at model priced_as unpriced call")
_PIECES = Columns(PieceRow, "task_id step at earliest artifact replaces kind media_type filename data")
_MESSAGES = Columns(MessageRow, "task_id step at earliest latest said message_id role text data tool_call")
_NAMES = Columns(NameRow, "task_id step text")
_EFFECTS = Columns(EffectRow, "task_id step at agent_id kind key description noop compensates")
_EDGES = Columns(EdgeRow, "task_id number named_agent named_id referenced_at delegated_at resumed_at declared")
_CHECKPOINTS = Columns(Checkpoint, "task_id step at folded")
_STEPPED = (_CHARGES, Columns(ChargeSum, "task_id step"), _CALLS, _PIECES, _MESSAGES, _NAMES, _EFFECTS, _CHECKPOINTS)
_KEEP_TARGET = """, target_id = CASE WHEN edge.named_id = excluded.named_id
    AND COALESCE(edge.named_agent, '') = COALESCE(excluded.named_agent, '') THEN edge.target_id END"""

_CHECKPOINT_EVERY = 256  # events
_EVENTS_AN_INSERT = 64  # that can be folded again in the time that it takes to insert one late charge
UNFOLDED = 2**62  # as `folded_until`: the task is set aside, and its events are only stored until it is folded anew

_encode = msgspec.json.Encoder().encode
_decode_task = shelves.decode
_decode_arrivals = msgspec.json.Decoder(Arrivals).decode


def task_decoder() -> Callable[[bytes], Task]:
    """Reads `TaskRow.folded`, which may hold names from before a rename."""
    names = load_names()
    return lambda folded: names.update(_decode_task(folded))


def task_reader() -> Callable[[int, bytes], Task]:
    """Like `task_decoder`, given the task's row id too. A damaged state is mended, so that it fails no reader."""
    decode = task_decoder()

    def read(pk: int, folded: bytes) -> Task:
        try:
            return decode(folded)
        except msgspec.DecodeError:
            return _recover(pk)

    return read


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
        self.pk, task_id, arrivals, folded, self.until, self.under_cancel, *copied = row
        self.agent, self.copied, self.names, self.trail = agent, tuple(copied), names, Trail()
        try:
            self.arrivals = _decode_arrivals(arrivals)
            self.task = names.update(_decode_task(folded) if folded and resume else Task(agent.name, task_id))
        except msgspec.DecodeError as error:
            self.arrivals, self.task, self.until = Arrivals(), names.update(Task(agent.name, task_id)), UNFOLDED
            aside.put(self.pk, Stage.FOLD, error)
        self.spent = _spent(self.task)  # as stored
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
        _write_rows([self])
        for event in late:
            step, later = late_rows.make_room(self.pk, event.at or ALWAYS, self.task.step)
            late_charges.add(self.task, event, step, self.trail)
            self.trail.charges += later
            _write_rows([self])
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
        _write_rows([self])  # so that the deletes below find all that was folded
        stored_links = {k.number: k for k in self.task.links.values() if k.number not in self.trail.links}
        query = "SELECT at, folded FROM checkpoint WHERE task_id = %s AND at < %s ORDER BY step DESC LIMIT 1"
        found = select(query, self.pk, before) if self.task.step > _CHECKPOINT_EVERY else None
        self.task = self.names.update(_decode_task(found[0][1]) if found else Task(self.task.agent, self.task.id))
        self.until = found[0][0] if found else ALWAYS
        for columns in _STEPPED:
            kept = self.task.step - (columns is _CHECKPOINTS)  # `advance` writes this checkpoint again.
            execute(f"DELETE FROM {columns.table} WHERE task_id = %s AND step > %s", self.pk, kept)
        self.advance(log.history(self.pk, self.agent.name, self.until))
        self.trail.links = {k.number: k for k in self.task.links.values() if k != stored_links.get(k.number)}
        self.trail.notable = self.trail.text = True

    def _flush(self, next_at: Time | None) -> None:
        """Writes the pending rows, and sometimes a checkpoint: the larger the task's state, the more rarely."""
        task = self.task
        _write_rows([self])
        charge_sums.extend(self.pk, task.step)
        entries = len(task.artifacts) + len(task.counters) + len(task.links) + len(task.increments)
        entries += len(task.calls.ended) + len(task.calls.open) if task.calls else 0
        stride = _CHECKPOINT_EVERY << (entries // (8 * _CHECKPOINT_EVERY)).bit_length()
        if task.step % stride == 0 and next_at != self.until:  # Never between two events of one instant.
            _CHECKPOINTS.insert([(self.pk, task.step, self.until, shelves.encode_whole(task))])


def _select(where: str) -> str:
    columns = f"id, a2a_id, arrivals, folded, folded_until, under_cancel, {', '.join(_COPIED)}"
    # One order of locking for all writers, so that none can deadlock.
    return f"SELECT {columns} FROM task WHERE {where}" + (" ORDER BY a2a_id FOR UPDATE" if postgres() else "")


def lock_or_create(
    ids: Mapping[Agent, Mapping[str, Event | None]], resume: bool = True, names: Names | None = None
) -> dict[tuple[str, str], LockedTask]:
    """Lock tasks, creating those that are new. With each id comes the first event that is about to be folded."""
    agents = sorted(ids, key=lambda agent: agent.pk)
    locked, names = {}, load_names() if names is None else names
    query = _select(f"agent_id = %s AND a2a_id {among()}")
    blanks = [_blank(agent, id, ids[agent][id]) for agent in agents for id in sorted(ids[agent])]
    _NEW.insert(blanks, "ON CONFLICT DO NOTHING")
    for agent in agents:
        for row in select(query, agent.pk, many(ids[agent])):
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


def _recover(pk: int) -> Task:
    """For a task whose stored state cannot be read. If its log cannot be either, nothing is known of it."""
    with transaction.atomic():
        failed = refold([pk])
        [locked] = lock([pk])
        if failed:
            save([locked])
    return locked.task


def leave_unfolded(locked: LockedTask, error: Exception) -> None:
    """After folding new events has failed and been rolled back. The task keeps its last state, if it had one."""
    row = TaskRow.objects.filter(pk=locked.pk)
    blank = _encode(locked.names.update(Task(locked.agent.name, locked.task.id)))
    row.filter(folded_until=None).update(folded=blank, state="unknown", started_at=now(), context_id=None)
    row.update(arrivals=_encode(locked.arrivals), folded_until=UNFOLDED)
    locked.until = UNFOLDED
    aside.put(locked.pk, Stage.FOLD, error)


def drop_content(pks: Collection[int]) -> None:
    """For erased tasks that could not be folded anew, whose old rows still hold the content."""
    for columns in (_PIECES, _MESSAGES, _NAMES, _CHECKPOINTS):
        execute(f"DELETE FROM {columns.table} WHERE task_id {among()}", many(pks))
    for locked in lock(pks):
        locked.task.title = None
        if not locked.task.decided(ERASED):  # By this, later events are known to need emptying.
            locked.task.decisions.append(Decided(now(), Decision(ERASED, "", "erased")))
        for output in locked.task.artifacts.values():
            output.erased = True
        folded = shelves.store(locked.pk, locked.task, locked.shelved)
        TaskRow.objects.filter(pk=locked.pk).update(folded=folded, folded_until=UNFOLDED)


def _refold(pks: Collection[int]) -> None:
    tasks = lock(pks, resume=False)
    for columns in (*_STEPPED, _SPEND, shelves.ENTRIES):
        execute(f"DELETE FROM {columns.table} WHERE task_id {among()}", many(pks))
    linked = set(EdgeRow.objects.filter(task__among=pks).values_list("task_id", flat=True).distinct())
    for locked in tasks:
        locked.advance(log.history(locked.pk, locked.agent.name))
        locked.trail.notable = locked.trail.text = locked.trail.warns = True
        if locked.pk in linked:
            execute("DELETE FROM edge WHERE task_id = %s AND number >= %s", locked.pk, len(locked.task.links))
    save(tasks)


def save(tasks: Collection[LockedTask]) -> None:
    _write_rows(tasks)
    _EDGES.upsert([_edge(t.pk, link) for t in tasks for link in t.trail.links.values()], keys=2, also=_KEEP_TARGET)
    _write_spend(tasks)
    updates, stalls, checked = defaultdict(list), False, False
    for locked in tasks:
        folded = shelves.store(locked.pk, locked.task, locked.shelved)
        row = (locked.pk, _encode(locked.arrivals), folded, locked.until, locked.task.last_at)
        copied = _copy(locked)
        checked |= locked.trail.notable and copied[-1]
        changed = tuple(map(ne, copied, locked.copied))
        if changed[0] and _is_stalled(locked, locked.copied[0]) != _is_stalled(locked, copied[0]):
            locked.trail.notable = stalls = True
        if locked.trail.links or any(compress(changed, _READ_BY_WARNINGS)):
            locked.trail.notable = locked.trail.warns = True
        updates[changed].append((*row, *compress(copied, changed)))
    for changed, rows in updates.items():
        _update_of(changed).update(rows)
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


@cache
def _update_of(changed: tuple[bool, ...]) -> Columns:
    """Only the copied columns that changed: SQLite rewrites the index of every column that an update names."""
    return Columns(TaskRow, " ".join(["id arrivals folded folded_until last_at", *compress(_COPIED, changed)]))


def _copy(locked: LockedTask) -> Row:
    task = locked.task
    started_at = task.first_at if task.first_at is not None else now()
    reach_at = _reach_at(locked)
    state, ended_at = (BARE_MESSAGE, task.replied_at) if task.is_bare_message else (task.state, task.ended_at)
    quiet_since = None if locked.arrivals.historic else liveness.quiet_since(task)
    identity = (task.caller, task.context_id, task.type, state, task.outcome)
    return (quiet_since, *identity, started_at, task.requested_at, ended_at, reach_at, may_fail(task))


def _reach_at(locked: LockedTask) -> Time | None:
    task = locked.task
    if not isinstance(shelf := task.artifacts, shelves.Shelf):
        return min(task.reach.values(), default=None)
    # The stored time covers the artifacts that were not read.
    times = (locked.copied[_COPIED.index("reach_at")], task.said_at, *(o.reach_at for o in shelf.loaded.values()))
    return min((at for at in times if at is not None), default=None)


def _is_stalled(locked: LockedTask, quiet_since: Time | None) -> bool:
    return quiet_since is not None and quiet_since + locked.agent.stall_limit * SECOND <= now()


def _spent(task: Task) -> dict[str, Money]:
    return {currency: min(ledger.total, MOST_MONEY) for currency, ledger in task.ledgers.items()}


def _write_spend(tasks: Collection[LockedTask]) -> None:
    rows: list[Row] = []
    gone: list[Row] = []
    for locked in tasks:
        if (spent := _spent(locked.task)) != locked.spent:
            rows += [(locked.pk, *entry) for entry in spent.items()]
            gone += [(locked.pk, currency) for currency in locked.spent if currency not in spent]
            locked.spent = spent
    _SPEND_KEYS.delete(gone)
    _SPEND.upsert(rows, keys=2)


def _edge(pk: int, link: Link) -> Row:
    declared = _encode(link.declared).decode() if link.declared else None
    return (pk, link.number, link.agent, link.task_id, link.referenced_at, link.delegated_at, link.resumed_at, declared)


def _call(call: ModelCall) -> Row:
    priced_as, unpriced = call.price.model if call.price else "", call.estimate.unpriced if call.estimate else 0
    return (call.id, call.state, call.at, call.model, priced_as, unpriced, _encode(call))


def _write_rows(tasks: Collection[LockedTask]) -> None:
    _CHARGES.insert([(t.pk, *charge) for t in tasks for charge in t.trail.charges])
    _CALLS.insert([(t.pk, step, *_call(call)) for t in tasks for step, call in t.trail.calls])
    pieces = (
        (t.pk, step, at, earliest, number, replaces, part.kind, part.media_type, part.filename, part.data)
        for t in tasks
        for step, at, earliest, number, replaces, part in t.trail.pieces
    )
    while some := list(islice(pieces, 8192)):  # One event can have a million parts.
        _PIECES.insert(some)
    _MESSAGES.insert(
        [(t.pk, *heard, m.id, m.role, m.text, m.data, m.tool_call) for t in tasks for *heard, m in t.trail.messages],
        "ON CONFLICT DO NOTHING",  # Every snapshot repeats the history.
    )
    _NAMES.insert([(t.pk, step, name[:512]) for t in tasks for step, name in t.trail.names], "ON CONFLICT DO NOTHING")
    _EFFECTS.insert(
        [
            (t.pk, step, at, t.agent.pk, e.kind, e.key, e.description, e.noop, e.compensates)
            for t in tasks
            for step, at, e in t.trail.effects
        ]
    )
    for locked in tasks:
        trail = locked.trail
        trail.charges, trail.pieces, trail.messages, trail.names, trail.effects = [], [], [], [], []
        trail.calls = []

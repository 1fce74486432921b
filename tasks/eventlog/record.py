"""Stores events. Each call is one transaction, and returns once that is committed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import msgspec
from django.conf import settings
from django.db import transaction

from tasks.clock import now
from tasks.db.sql import Row, hold_lock
from tasks.eventlog import aside, folding, log, recovery, undelivered
from tasks.eventlog.folding import LockedTask
from tasks.eventlog.names import hold_agents
from tasks.eventlog.pricing import set_terms
from tasks.models.aside import AsideRow, Stage
from tasks.models.log import EventRow, TaskRow
from tasks.models.policies import Policy
from tasks.rules import arrival, links, liveness
from tasks.rules.events import FILE, OPERATOR, Call, Decision, Event, Spend, Terms
from tasks.rules.lineage import bears_on_warnings
from tasks.rules.policy import ERASED, TYPE_POLICY, type_policy
from tasks.rules.units import Time
from tasks.wire import erased
from tasks.wire.events import read_event

POLICY_LOCK = 0x7A5C_0010


@dataclass(slots=True)
class Batch:
    events: Sequence[Event]
    received: Time = field(default_factory=now)
    sender: str = ""  # identifies the sender, and so its clock; FILE for an import
    offset: int | None = None  # how far that clock is behind ours, if the batch said when it was sent
    asked: Time | None = None  # for an agent's answer with a whole task: when the question was put
    lacked: Time | None = None  # when another question was put, whose answer did not yet show what this one does


@dataclass(slots=True)
class Receipt:
    accepted: int = 0
    duplicates: int = 0
    refused: list[tuple[int, str]] = field(default_factory=list)  # by position in the batch


def record(batch: Batch) -> Receipt:
    return record_all([batch])[0]


def record_all(batches: Sequence[Batch]) -> list[Receipt]:
    """A task that cannot be folded is set aside. Its events are stored all the same."""
    try:
        return _record(batches, _Recorder.finish)
    except Exception as error:
        if not aside.is_fault(error):
            raise
    return _record(batches, _Recorder.finish_each)


def _record(batches: Sequence[Batch], finish: Callable[["_Recorder"], None]) -> list[Receipt]:
    """If it fails, the events are left as they came, so that they can be recorded again."""
    events = [event for batch in batches for event in batch.events]
    unrecorded = [(event.at, event.terms, event.carried) for event in events]
    try:
        with transaction.atomic():
            recorder = _Recorder(events)
            receipts = [recorder.add(batch) for batch in batches]
            finish(recorder)
            folding.save_arrivals(recorder.asked - recorder.touched)
            recorder.drop_empty_tasks()
    except Exception:
        for event, before in zip(events, unrecorded, strict=True):
            event.at, event.terms, event.carried = before
        raise
    return receipts


def own_event(agent: str, task_id: str, body: dict[str, Any], id: str | None = None) -> Event:
    """Builds an event that the dashboard itself reports, such as `{"cancelRequest": {"by": ...}}`."""
    document: dict[str, Any] = {name: {"taskId": task_id, **fields} for name, fields in body.items()}
    raw = msgspec.json.encode(document if id is None else {"id": id, **document})
    return read_event(raw, source=OPERATOR, agent=agent, limits=settings.LIMITS, trusted=True)


def decision_event(agent: str, task_id: str, decision: Decision, id: str | None = None) -> Event:
    return own_event(agent, task_id, {"decision": msgspec.structs.asdict(decision)}, id)


def decide(agent: str, task_id: str, decision: Decision, id: str | None = None) -> Receipt:
    return record(Batch([decision_event(agent, task_id, decision, id)]))


def refold(pks: Collection[int]) -> None:
    """Like `folding.refold`. A task that ended while it was set aside then gets the decisions that follow an end."""
    unfolded = set(AsideRow.objects.filter(task__among=pks, stage=Stage.FOLD).values_list("task_id", flat=True))
    if mended := unfolded - folding.refold(pks):
        tasks = folding.lock(mended)
        if applied := type_policies(tasks) + undelivered_requests(tasks):
            record(Batch(applied))


class _Recorder:
    """Stores the new events of one transaction, and counts the duplicates and the refused ones."""

    def __init__(self, events: Sequence[Event]) -> None:
        agents, names = hold_agents({event.agent for event in events})
        self.agents = {agent.name: agent for agent in agents.values()}
        ids: dict[str, dict[str, Event]] = defaultdict(dict)
        for event in events:
            event.agent = agents[event.agent].name  # The sender may use a name from before a rename.
            if event.task_id is None and (reply := liveness.reply_id(event)) and not self._has_without_task(event):
                event.task_id = reply
            if event.task_id is not None:
                ids[event.agent].setdefault(event.task_id, event)
        self.tasks = folding.lock_or_create(
            {self.agents[name]: task_ids for name, task_ids in ids.items()}, names=names
        )
        self.keys = log.KEYS.stored(
            [
                (locked.pk, key)
                for event in events
                if event.task_id is not None
                and (locked := self.tasks[event.agent, event.task_id]).until is not None
                and (key := arrival.key_of(event))
            ]
        )
        self.limits = settings.LIMITS.unusual
        self.rows: list[Row] = []
        self.waiting: dict[LockedTask, list[Event]] = defaultdict(list)
        self.touched: set[LockedTask] = set()
        self.asked: set[LockedTask] = set()
        self.named: dict[LockedTask, set[str]] = {}
        self.erased = {locked for locked in self.tasks.values() if _is_erased(locked)}

    def add(self, batch: Batch) -> Receipt:
        receipt = Receipt()
        for position, event in enumerate(batch.events):
            if event.task_id is None:
                new = self._store_without_task(event, batch)
                receipt.accepted, receipt.duplicates = receipt.accepted + new, receipt.duplicates + (not new)
                continue
            locked, key = self.tasks[event.agent, event.task_id], arrival.key_of(event)
            if (locked.pk, key) in self.keys or arrival.is_repeat(locked.arrivals, event):
                receipt.duplicates += 1
            elif error := self._too_many_references(locked, event):
                receipt.refused.append((position, error))
            else:
                self._accept(locked, event, key, batch)
                receipt.accepted += 1
            if batch.asked is not None:  # An unchanged answer is not stored, but it bounds the time of the next change.
                arrival.answered(locked.arrivals, batch.asked)
                self.asked.add(locked)
        return receipt

    def finish(self) -> None:
        self._fold()
        if applied := type_policies(self.touched) + undelivered_requests(self.touched):
            self.add(Batch(applied))
            self._fold()
        folding.save(self.touched)

    def finish_each(self) -> None:
        """Slower, but a task that fails takes no other with it."""
        log.EVENTS.insert(self.rows)
        for locked, events in list(self.waiting.items()):
            self.rows, self.waiting, self.touched = [], defaultdict(list, {locked: events}), set()
            try:
                with transaction.atomic():
                    self.finish()
            except Exception as error:
                if not aside.is_fault(error):
                    raise
                recovery.leave_unfolded(locked, error)

    def _fold(self) -> None:
        log.EVENTS.insert(self.rows)
        for locked, events in self.waiting.items():
            events.sort(key=attrgetter("at"))
            earliest = events[0].at
            assert earliest is not None
            locked.trail.warns |= bears_on_warnings(locked.task, events)
            if locked.until is None or earliest >= locked.until:
                locked.advance(events)
            elif locked.until != folding.UNFOLDED:
                locked.catch_up(events)
        self.touched.update(self.waiting)
        self.rows, self.waiting = [], defaultdict(list)

    def drop_empty_tasks(self) -> None:
        """A task whose only event was refused does not exist."""
        if empty := [locked.pk for locked in self.tasks.values() if locked.until is None]:
            TaskRow.objects.filter(pk__among=empty).delete()

    def _accept(self, locked: LockedTask, event: Event, key: str | None, batch: Batch) -> None:
        if key is not None:
            self.keys.add((locked.pk, key))
        if batch.lacked is not None:
            arrival.answered(locked.arrivals, batch.lacked)
        repeats = locked.arrivals.snapshot is not None and locked not in self.erased
        event.at = arrival.admit(locked.arrivals, event, batch.received, batch.sender, batch.offset)
        if event.terms is None:
            if locked.agent.spend_total or _needs_price(event):
                set_terms(event, locked.agent)
            if self.limits:
                event.terms = msgspec.structs.replace(event.terms or Terms(), limits=self.limits)
        if type(event.body) is Decision:
            if event.body.kind == ERASED:
                self.erased.add(locked)
        elif locked in self.erased:  # Any snapshot, message or chunk may repeat what was erased.
            event = erased.emptied(event)
        stored = log.packed(event, locked.pk) if repeats else event
        self.rows.append(log.row(stored, locked.pk, locked.agent.pk, key, batch.received, batch.sender == FILE))
        self.waiting[locked].append(event)

    def _store_without_task(self, event: Event, batch: Batch) -> bool:
        """A message that belongs to no task is stored, but never folded. False for a duplicate."""
        agent, key = self.agents[event.agent], arrival.key_of(event)
        if self._has_without_task(event):
            return False
        event.at = arrival.admit(arrival.Arrivals(), event, batch.received, batch.sender, batch.offset)
        log.EVENTS.insert([log.row(event, None, agent.pk, key, batch.received, batch.sender == FILE)])
        return True

    def _has_without_task(self, event: Event) -> bool:
        """The first release stored a reply in this way even if it told of spend."""
        agent, key = self.agents[event.agent], arrival.key_of(event)
        return key is not None and EventRow.objects.filter(task=None, key=key, agent=agent).exists()

    def _too_many_references(self, locked: LockedTask, event: Event) -> str | None:
        if not links.may_name(event) or not (named := set(links.named(event))):
            return None
        if locked not in self.named:
            self.named[locked] = set(locked.task.links)
        known, limit = self.named[locked], settings.LIMITS.references
        if (new := named - known) and len(known) + len(new) > limit:
            return f"referenceTaskIds: the task would refer to more than the limit of {limit:,} tasks"
        known |= new
        return None


def _is_erased(locked: LockedTask) -> bool:
    if locked.task.decisions and locked.task.decided(ERASED):
        return True
    # The state of a task that is set aside may have been lost, or may lack an erasure that was imported since.
    return (
        locked.until == folding.UNFOLDED
        and EventRow.objects.filter(task=locked.pk, kind="Decision", raw__contains=f'"kind":"{ERASED}"').exists()
    )


def _needs_price(event: Event) -> bool:
    for fact in (event.body, *event.carried):
        if type(fact) is Call or (type(fact) is Spend and fact.amount is None):
            return True
    return False


def undelivered_requests(tasks: Iterable[LockedTask]) -> list[Event]:
    """The decision events that say which cancel requests of ended tasks never reached the agent."""
    notes = undelivered.unnoted(tasks)
    return [decision_event(task.agent, task.id, note, f"{note.kind}:{note.subject}") for task, note in notes]


def type_policies(tasks: Iterable[LockedTask]) -> list[Event]:
    """The decision events that give newly canceled tasks the policy of their type."""
    canceled = (t.task for t in tasks if t.task.state == "canceled" and t.until != folding.UNFOLDED)
    undecided = [task for task in canceled if type_policy(task) is None]
    if not undecided:
        return []
    hold_lock(POLICY_LOCK, shared=True)  # A policy being set sees this end, or this end sees the policy.
    settings_of_types = Policy.objects.filter(task_type__among={task.type for task in undecided}).order_by("id")
    current = {policy.task_type: policy for policy in settings_of_types}
    return [
        decision_event(task.agent, task.id, Decision(TYPE_POLICY, task.type, policy.policy, policy.by, policy.reason))
        for task in undecided
        if (policy := current.get(task.type))
    ]

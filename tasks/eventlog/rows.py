"""Writes the rows that folding leaves in a task's trail."""

from collections.abc import Collection
from typing import Protocol

import msgspec

from tasks.db.sql import Columns, Row
from tasks.models.agents import Agent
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
from tasks.rules.task import Link, ModelCall, Task
from tasks.rules.trail import Trail
from tasks.rules.units import MOST_MONEY, Money

_CHARGES = Columns(
    ChargeRow, "task_id step start at currency amount input output unpriced model origin priced_by priced_as"
)
SPEND = Columns(SpendRow, "task_id currency amount")
_SPEND_KEYS = Columns(SpendRow, "task_id currency")
_CALLS = Columns(CallRow, "task_id step call_id state at model priced_as unpriced call")
_PIECES = Columns(PieceRow, "task_id step at earliest artifact replaces kind media_type filename data layout")
_MESSAGES = Columns(MessageRow, "task_id step at earliest latest said message_id role text data tool_call")
_NAMES = Columns(NameRow, "task_id step text")
_EFFECTS = Columns(EffectRow, "task_id step at agent_id kind key description noop compensates")
_EDGES = Columns(EdgeRow, "task_id number named_agent named_id referenced_at delegated_at resumed_at declared")
CHECKPOINTS = Columns(Checkpoint, "task_id step at folded")
STEPPED = (_CHARGES, Columns(ChargeSum, "task_id step"), _CALLS, _PIECES, _MESSAGES, _NAMES, _EFFECTS, CHECKPOINTS)
_KEEP_TARGET = """, target_id = CASE WHEN edge.named_id = excluded.named_id
    AND COALESCE(edge.named_agent, '') = COALESCE(excluded.named_agent, '') THEN edge.target_id END"""
CONTENT = (_PIECES, _MESSAGES, _NAMES, CHECKPOINTS)

_encode = msgspec.json.Encoder().encode


class Folded(Protocol):
    pk: int
    agent: Agent
    task: Task
    trail: Trail
    spent: dict[str, Money]


def totals(task: Task) -> dict[str, Money]:
    return {currency: min(ledger.total, MOST_MONEY) for currency, ledger in task.ledgers.items()}


def write_spend(tasks: Collection[Folded]) -> None:
    rows: list[Row] = []
    gone: list[Row] = []
    for locked in tasks:
        if (spent := totals(locked.task)) != locked.spent:
            rows += [(locked.pk, *entry) for entry in spent.items()]
            gone += [(locked.pk, currency) for currency in locked.spent if currency not in spent]
            locked.spent = spent
    _SPEND_KEYS.delete(gone)
    SPEND.upsert(rows, keys=2)


def write_edges(tasks: Collection[Folded]) -> None:
    _EDGES.upsert([_edge(t.pk, link) for t in tasks for link in t.trail.links.values()], keys=2, also=_KEEP_TARGET)


def _edge(pk: int, link: Link) -> Row:
    declared = _encode(link.declared).decode() if link.declared else None
    return (pk, link.number, link.agent, link.task_id, link.referenced_at, link.delegated_at, link.resumed_at, declared)


def _call(call: ModelCall) -> Row:
    priced_as, unpriced = call.price.model if call.price else "", call.estimate.unpriced if call.estimate else 0
    return (call.id, call.state, call.at, call.model, priced_as, unpriced, _encode(call))


def write(tasks: Collection[Folded]) -> None:
    _CHARGES.insert([(t.pk, *charge) for t in tasks for charge in t.trail.charges])
    _CALLS.insert([(t.pk, step, *_call(call)) for t in tasks for step, call in t.trail.calls])
    _PIECES.insert(
        [
            (t.pk, step, at, earliest, number, replaces, p.kind, p.media_type, p.filename, p.data, p.layout or None)
            for t in tasks
            for step, at, earliest, number, replaces, p in t.trail.pieces
        ]
    )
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

"""Reads Taskwake's own event bodies, which cover what A2A has no event for."""

from collections.abc import Callable
from typing import Any, TypeAlias

from tasks.rules.events import (
    CALL_STATES,
    Body,
    Call,
    CallsSeen,
    CancelRequest,
    Consumed,
    Decision,
    Delegated,
    Effect,
    Gap,
    NotFound,
    Spend,
    StreamClosed,
)
from tasks.rules.prices import Tokens
from tasks.wire.errors import BadEvent, Note, left_out, shown
from tasks.wire.fields import (
    Object,
    letters,
    optional_amount,
    optional_name,
    optional_text,
    read_count,
    read_flag,
    read_name,
    read_object,
)
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LISTS
from tasks.wire.text import clean
from tasks.wire.times import read_time

Reader: TypeAlias = Callable[[Object, Limits, list[Note]], Body]

_TOKEN_KINDS = ("input", "output", "cacheRead", "cacheWrite")
_CALL_STATES = {state.lower(): state for state in CALL_STATES}
_CALL_KEYS = {key.lower(): key for key in ("callId", "responseId", "size", "provider", "host")}


def _cancel_request(body: Object, limits: Limits, notes: list[Note]) -> CancelRequest:
    return CancelRequest(optional_name(body, "by", limits), optional_text(body, "reason"))


def _spend(body: Object, limits: Limits, notes: list[Note]) -> Spend:
    amount, tokens = optional_amount(body, "amount", limits), _tokens(body.get("tokens"))
    if amount is None and tokens is None:
        raise BadEvent("has neither an amount nor tokens")
    return Spend(
        amount,
        _currency(body, limits),
        optional_name(body, "model", limits),
        tokens,
        optional_name(body, "counter", limits),
        read_time(body.get("since"), "since", notes),
        provider=_name_or_note(body, "provider", limits, notes),
        host=_name_or_note(body, "host", limits, notes),
    )


def _currency(body: Object, limits: Limits) -> str:
    return (optional_name(body, "currency", limits) or "").strip().upper() or "USD"


def _call(body: Object, limits: Limits, notes: list[Note]) -> Call:
    # Not among `read_object`'s keys, which would change the digests of stored events that have them.
    body = {usual: value for key, value in body.items() if (usual := _CALL_KEYS.get(letters(key)))} | body
    call_id, state = read_name(body, "callId", limits), read_name(body, "state", limits)
    if letters(state) not in _CALL_STATES:
        raise BadEvent(f"{shown(state)} is not a state of a call ({', '.join(CALL_STATES)})", "state")
    return Call(
        call_id,
        _CALL_STATES[letters(state)],
        read_time(body.get("since"), "since", notes),
        optional_name(body, "model", limits),
        optional_name(body, "provider", limits),
        optional_name(body, "host", limits),
        optional_name(body, "responseId", limits),
        *_sizes(body.get("size")),
        _tokens(body.get("tokens")),
        optional_amount(body, "amount", limits),
        _currency(body, limits),
    )


def _sizes(value: Any) -> tuple[int | None, int | None]:
    if value is None or value == {}:
        return None, None
    try:
        sizes = read_object(value)
        if sizes.keys().isdisjoint(("input", "output")):
            raise BadEvent("has neither input nor output")
        input, output = (None if sizes.get(key) is None else read_count(sizes, key) for key in ("input", "output"))
    except BadEvent as error:
        raise error.within("size") from None
    return input, output


def _calls_seen(body: Object, limits: Limits, notes: list[Note]) -> CallsSeen:
    return CallsSeen()


def _name_or_note(body: Object, key: str, limits: Limits, notes: list[Note]) -> str | None:
    """The first release ignored these keys, so the log may hold anything under them."""
    try:
        return optional_name(body, key, limits)
    except BadEvent as error:
        notes.append(left_out(error.within("spend")))
        return None


def _tokens(value: Any) -> Tokens | None:
    if value is None or value == {}:
        return None
    try:
        counts = read_object(value)
        if counts.keys().isdisjoint(_TOKEN_KINDS):
            raise BadEvent(f"has none of {', '.join(_TOKEN_KINDS)}")
        return Tokens(*[read_count(counts, kind) for kind in _TOKEN_KINDS])
    except BadEvent as error:
        raise error.within("tokens") from None


def _consumed(body: Object, limits: Limits, notes: list[Note]) -> Consumed:
    task_id, agent, artifact_id = _other_task(body, "from", limits)
    resumes = read_flag(body, "resumes")
    if artifact_id is None and not resumes:
        raise BadEvent("is missing, and resumes is not true", "from.artifactId")
    return Consumed(task_id, agent, artifact_id, resumes)


def _delegated(body: Object, limits: Limits, notes: list[Note]) -> Delegated:
    task_id, agent, _ = _other_task(body, "to", limits)
    return Delegated(task_id, agent)


def _other_task(body: Object, key: str, limits: Limits) -> tuple[str, str | None, str | None]:
    try:
        other = read_object(body.get(key))
        task_id = read_name(other, "taskId", limits)
        return task_id, optional_name(other, "agent", limits), optional_name(other, "artifactId", limits)
    except BadEvent as error:
        raise error.within(key) from None


def _effect(body: Object, limits: Limits, notes: list[Note]) -> Effect:
    return Effect(
        read_name(body, "kind", limits),
        optional_name(body, "key", limits),
        optional_text(body, "description"),
        read_flag(body, "noop"),
        optional_name(body, "compensates", limits),
    )


def _stream_closed(body: Object, limits: Limits, notes: list[Note]) -> StreamClosed:
    return StreamClosed()


def _gap(body: Object, limits: Limits, notes: list[Note]) -> Gap:
    if body.get("events") is None:
        raise BadEvent("is missing", "events")
    return Gap(read_count(body, "events"))


def read_decision(body: Object, limits: Limits, notes: list[Note]) -> Decision:
    subject, value, by, reason = (optional_text(body, key) or "" for key in ("subject", "value", "by", "reason"))
    detail = body.get("detail") or {}
    if type(detail) is not dict or not all(type(item) is str for item in detail.values()):
        raise BadEvent("must be an object of strings", "detail")
    detail = {clean(key): clean(item) for key, item in detail.items()}
    return Decision(read_name(body, "kind", limits), subject, value, by, reason, detail)


def _not_found(body: Object, limits: Limits, notes: list[Note]) -> NotFound:
    return NotFound()


TRUSTED_READERS: dict[str, Reader] = {"decision": read_decision, "taskNotFound": _not_found}  # never from a sender
READERS: dict[str, Reader] = {
    "cancelRequest": _cancel_request,
    "callsSeen": _calls_seen,
    "call": _call,
    "spend": _spend,
    "consumed": _consumed,
    "delegated": _delegated,
    "effect": _effect,
    "streamClosed": _stream_closed,
    "gap": _gap,
}


def in_metadata(owner: Object, field: str, limits: Limits, notes: list[Note], totals_only: bool = False) -> list[Body]:
    """The bodies under `metadata.taskwake`. A bad one is skipped, and added to `notes`."""
    metadata = owner.get("metadata")
    if type(metadata) is not dict or metadata.get("taskwake") is None:
        return []
    field += ".metadata.taskwake"
    try:
        ours = read_object(metadata["taskwake"], field)
    except BadEvent as error:
        notes.append(left_out(error))
        return []
    facts = []
    for key in ("spend",) if totals_only else READERS:
        values = ours.get(key)
        for value in () if values is None else values if type(values) in LISTS else (values,):
            try:
                body = read_object(value)
                if totals_only and not body.get("counter"):
                    continue
                fact = READERS[key](body, limits, notes)
            except BadEvent as error:
                notes.append(left_out(error.within(f"{field}.{key}")))
                continue
            if type(fact) is Spend:
                fact.origin = "metadata"
            facts.append(fact)
    return facts

"""What a sender posts or sends over its socket: a batch, or one bare event."""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import astuple

from tasks.rules.events import CLIENT, PUSH, REPORTER, Event
from tasks.rules.units import Time
from tasks.wire import greeting, scanning
from tasks.wire.decoding import decode, too_large
from tasks.wire.envelopes import BODIES
from tasks.wire.errors import BadBatch, BadEvent, Note, shown
from tasks.wire.events import event_of
from tasks.wire.gunzip import GZIP_MAGIC
from tasks.wire.limits import Limits
from tasks.wire.sparing import decode_sparingly
from tasks.wire.text import utf8
from tasks.wire.times import read_time

_MANY_VALUES = 200_000  # With more, the events are counted before all are sliced.
_NEXT_OBJECT = re.compile(rb"\}[ \r]*\n\{")


class Incoming(Struct):
    number: int | str | None = None
    sent_at: Time | None = None
    events: list[Event] = []
    positions: list[int] = []  # of each event, in what was sent
    rejected: list[tuple[int, str]] = []
    warnings: list[tuple[int, Note]] = []  # about events that were accepted
    reporter: greeting.Greeting | None = None


class _Frame(Struct, rename="camel"):
    events: Raw = Raw()
    batch: Raw = Raw()
    sent_at: Raw = Raw()
    snake_sent_at: Raw = msgspec.field(default=Raw(), name="sent_at")
    source: Raw = Raw()
    reporter: Raw = Raw()


_FIELDS = {field.encode_name.encode(): field.name for field in msgspec.structs.fields(_Frame)}
_decode_frame = msgspec.json.Decoder(_Frame).decode
_decode_slices = msgspec.json.Decoder(list[Raw]).decode
# A struct that is read from an array skips the elements that it has no field for.
_First = msgspec.defstruct("_First", [(f"e{number}", Raw, Raw()) for number in range(200)], array_like=True)
_UNREADABLE = (ValueError, RecursionError, msgspec.DecodeError)


def read_batch(data: bytes | str, *, agent: str | None, limits: Limits) -> Incoming:
    if isinstance(data, str):
        data = data.encode(errors="backslashreplace")  # Half a surrogate pair becomes its JSON escape.
    if len(data) > limits.bytes:
        raise BadBatch(f"the message is {too_large(limits)}", too_large=True)
    if data.startswith(GZIP_MAGIC):
        raise BadBatch("gzip, not JSON: over HTTP, say so with 'Content-Encoding: gzip'")
    data = utf8(data).strip()
    frame = _frame(data, limits)
    if not frame.events or (not frame.batch and _has_body(data)):
        incoming = _read(Incoming(), [data], PUSH, agent, limits)
        if frame.batch and not incoming.events:
            raise BadBatch("events: is missing", _number(frame, limits))
        for event in incoming.events:
            event.source = PUSH if event.id is None else REPORTER
        return incoming

    number = _number(frame, limits)
    try:
        source = _field(frame.source, "source", limits) or REPORTER
        sent_at = read_time(_field(frame.sent_at or frame.snake_sent_at, "sentAt", limits), "sentAt", [])
    except BadEvent as error:
        raise BadBatch(str(error), number) from None
    if source not in (REPORTER, CLIENT):
        raise BadBatch(f'source: must be "{REPORTER}" or "{CLIENT}", not {shown(source)}', number)
    incoming = Incoming(number, sent_at)
    if source == REPORTER and 0 < len(frame.reporter) <= greeting.MOST_BYTES:
        with suppress(BadEvent):  # A bad greeting costs no events.
            incoming.reporter = greeting.read_greeting(_field(frame.reporter, "reporter", limits), agent)
    return _read(incoming, _slices(bytes(frame.events), number, limits), source, agent, limits)


def _has_body(data: bytes) -> bool:
    """A bare event may have keys of its own, one named `events` among them."""
    with suppress(*_UNREADABLE):
        return not BODIES.isdisjoint(msgspec.json.decode(data, type=dict[str, Raw]))
    return False


def _read(incoming: Incoming, slices: list[bytes], source: str, agent: str | None, limits: Limits) -> Incoming:
    notes: list[Note] = []
    for index, raw in enumerate(slices):
        try:
            incoming.events.append(event_of(decode_sparingly(raw, limits), raw, source, agent, limits, False, notes))
        except BadEvent as error:
            incoming.rejected.append((index, str(error)))
        else:
            incoming.positions.append(index)
            if notes:
                incoming.warnings.append((index, max(notes, key=lambda note: note.lost)))
        notes.clear()
    return incoming


def _frame(data: bytes, limits: Limits) -> _Frame:
    if data.startswith(b"["):
        return _Frame(Raw(data))
    with suppress(*_UNREADABLE):
        return _decode_frame(data)
    if not data.startswith(b"{"):
        raise BadBatch("not a JSON object" if data else "the message is empty")
    frame = _Frame()
    try:
        for key, value in scanning.members(data):
            if key in _FIELDS:
                setattr(frame, _FIELDS[key], Raw(value))
    except ValueError as error:
        advice = '; send several events as {"events": [...]}, not as lines' if _NEXT_OBJECT.search(data) else ""
        raise BadBatch(f"not valid JSON: {error}{advice}", _number(frame, limits)) from None
    return frame


def _field(raw: Raw, name: str, limits: Limits) -> Any:
    try:
        return decode(bytes(raw), limits) if raw else None
    except BadEvent as error:
        raise error.within(name) from None


def _number(frame: _Frame, limits: Limits) -> int | str | None:
    """It is only ever sent back, so a string will do."""
    with suppress(BadEvent):
        number = _field(frame.batch, "batch", limits)
        if isinstance(number, float) and number.is_integer():
            number = int(number)
        if number is None or (type(number) in (int, str) and len(str(number)) <= limits.name):
            return number
    raise BadBatch("batch: must be a whole number")


def _slices(array: bytes, number: int | str | None, limits: Limits) -> list[bytes]:
    if not array.startswith(b"["):
        raise BadBatch("events: must be a list", number)
    slices = None
    with suppress(*_UNREADABLE):
        if array.count(b",") < _MANY_VALUES or not astuple(msgspec.json.decode(array, type=_First))[-1]:
            slices = [bytes(raw) for raw in _decode_slices(array)]
    if slices is None:
        try:
            slices = list(islice(scanning.elements(array), limits.batch + 1))
        except ValueError as error:
            raise BadBatch(f"events: not valid JSON: {error}", number) from None
    if len(slices) > limits.batch:
        raise BadBatch(f"events: more than the batch limit of {limits.batch:,} events", number, too_large=True)
    return slices

"""The event log: appending to it, and reading its events back."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from tasks.db.sql import Columns, Row, select
from tasks.models import snapshots
from tasks.models.log import EventRow
from tasks.rules.events import Event, Gap, Snapshot, Terms
from tasks.rules.units import ALWAYS, Time
from tasks.wire import erased
from tasks.wire.errors import BadEvent
from tasks.wire.events import read_event
from tasks.wire.limits import Limits
from tasks.wire.usage import add_spend_total

EVENTS = Columns(EventRow, "task_id agent_id key at received_at source kind raw terms imported")
KEYS = Columns(EventRow, "task_id key")

# These limits refuse a whole event, so what is stored was within them, though they may have been lowered since.
_STORED = replace(Limits(), bytes=2**40, nesting=900, references=2**30)
_ANY_SIZE = replace(_STORED, name=2**30, amount=9_000_000_000)
_PAGE = 200
_WORTH_PACKING = 1024  # bytes
_terms = msgspec.json.Decoder(Terms)


def row(event: Event, task_pk: int | None, agent_pk: int, key: str | None, received: Time, imported: bool) -> Row:
    terms = None if event.terms is None else msgspec.json.encode(event.terms).decode()
    kind = type(event.body).__name__
    return (task_pk, agent_pk, key, event.at, received, event.source, kind, event.raw.decode(), terms, imported)


def packed(event: Event, task_pk: int) -> Event:
    """What `row` is given for an event of a task that has had a snapshot already."""
    if type(event.body) is not Snapshot or len(event.raw) < _WORTH_PACKING:
        return event
    if event.raw.startswith(erased.PREFIX.encode()):  # From an export. SQL would take its stub for content.
        return event
    return msgspec.structs.replace(event, raw=snapshots.pack(task_pk, event.raw))


def restore(agent: str, at: Time, source: str, raw: str, terms: str | None) -> Event:
    in_force = None if terms is None else _terms.decode(terms)
    if raw.startswith(erased.PREFIX):
        event = erased.read_erased(raw, agent, source)
    else:
        event = _read(raw.encode(), source, agent, in_force.limits if in_force else None)
    event.agent, event.at = agent, at  # `raw` may hold a name from before a rename.
    event.terms = in_force
    if in_force and in_force.spend_total:
        add_spend_total(event, in_force.spend_total)
    return event


def without_content(agent: str, at: Time, source: str, raw: str, terms: str | None) -> str:
    """What is stored of an event once it is erased. Of one that cannot be read, only that it was lost."""
    try:
        return erased.erase(restore(agent, at, source, raw, terms))
    except (BadEvent, msgspec.DecodeError):
        return erased.erase(Event(agent=agent, task_id=None, body=Gap(1), raw=b"", source=source))


def _read(raw: bytes, source: str, agent: str, chosen: tuple[int, int] | None) -> Event:
    """Under the limits that it was first read under, so that what was left out then stays out."""
    limits = _STORED if chosen is None else replace(_STORED, name=chosen[0], amount=chosen[1])
    try:
        return read_event(raw, source=source, agent=agent, limits=limits, trusted=True)
    except BadEvent:  # It was accepted, so under higher limits. The first release did not record them.
        return read_event(raw, source=source, agent=agent, limits=_ANY_SIZE, trusted=True)


def history(pk: int, agent: str, after: Time = ALWAYS) -> Iterator[Event]:
    """A task's events in the order in which they apply."""
    query = f"""SELECT at, source, raw, terms, id FROM event
                WHERE task_id = %s AND (at, id) > (%s, %s) ORDER BY at, id LIMIT {_PAGE}"""
    position = (after, 2**63 - 1)
    while True:
        rows = select(query, pk, *position)
        for at, source, raw, terms, _ in rows:
            yield restore(agent, at, source, snapshots.unpack(raw), terms)
        if len(rows) < _PAGE:
            return
        position = (rows[-1][0], rows[-1][4])

"""The event log: appending to it, and reading its events back."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from tasks.db.sql import Columns, Row, select
from tasks.models.log import EventRow
from tasks.rules.events import Event, Terms
from tasks.rules.units import ALWAYS, Time
from tasks.wire import erased
from tasks.wire.events import read_event
from tasks.wire.limits import Limits
from tasks.wire.usage import add_spend_total

EVENTS = Columns(EventRow, "task_id agent_id key at received_at source kind raw terms imported")
KEYS = Columns(EventRow, "task_id key")

# What was stored was within the limits at the time, which may have been lowered since.
_ANY_SIZE = replace(Limits(), bytes=2**40, nesting=900, name=2**30, references=2**30, amount=9_000_000_000)
_PAGE = 200
_terms = msgspec.json.Decoder(Terms)


def row(event: Event, task_pk: int | None, agent_pk: int, key: str | None, received: Time, imported: bool) -> Row:
    terms = None if event.terms is None else msgspec.json.encode(event.terms).decode()
    kind = type(event.body).__name__
    return (task_pk, agent_pk, key, event.at, received, event.source, kind, event.raw.decode(), terms, imported)


def restore(agent: str, at: Time, source: str, raw: str, terms: str | None) -> Event:
    if raw.startswith(erased.PREFIX):
        event = erased.read_erased(raw, agent, source)
    else:
        event = read_event(raw.encode(), source=source, agent=agent, limits=_ANY_SIZE, trusted=True)
    event.agent, event.at = agent, at  # `raw` may hold a name from before a rename.
    if terms is not None:
        event.terms = _terms.decode(terms)
        if event.terms.spend_total:
            add_spend_total(event, event.terms.spend_total)
    return event


def history(pk: int, agent: str, after: Time = ALWAYS) -> Iterator[Event]:
    """A task's events in the order in which they apply."""
    query = f"""SELECT at, source, raw, terms, id FROM event
                WHERE task_id = %s AND (at, id) > (%s, %s) ORDER BY at, id LIMIT {_PAGE}"""
    position = (after, 2**63 - 1)
    while True:
        rows = select(query, pk, *position)
        for at, source, raw, terms, _ in rows:
            yield restore(agent, at, source, raw, terms)
        if len(rows) < _PAGE:
            return
        position = (rows[-1][0], rows[-1][4])

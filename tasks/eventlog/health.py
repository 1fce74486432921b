"""How each agent is heard and reached, and what was refused. Buffered in memory and written once a second."""

import asyncio
import threading
from collections import Counter
from dataclasses import dataclass, field, replace

from django.db import transaction
from django.db.models import F

from tasks import clock
from tasks.db.threads import in_thread
from tasks.eventlog import names
from tasks.models.access import Token
from tasks.models.agents import Agent
from tasks.models.health import Contact, GreetingRow, Heard, Refusal
from tasks.rules.units import Time
from tasks.wire.greeting import Greeting
from tasks.wire.text import clean

FLUSH_EVERY = 1.0  # seconds
MOST_CAUSES = 20  # for one agent; a cause may quote the event, so there is no natural bound
MOST_AGENTS = 5_000  # between two flushes
MOST_CAUSE_TEXT = 300
OTHER_CAUSES = "Other causes"


@dataclass
class _Notes:
    heard: dict[tuple[str, str], tuple[Time, int | None]] = field(default_factory=dict)
    refused: dict[str, dict[str, int]] = field(default_factory=dict)
    used: set[int] = field(default_factory=set)
    greetings: dict[str, tuple[Time, Greeting]] = field(default_factory=dict)
    contacts: dict[str, tuple[Time, str, str]] = field(default_factory=dict)


_lock = threading.Lock()
_notes = _Notes()


def heard(agent: str, source: str, offset: int | None = None) -> None:
    """`offset` is the time of receipt minus the time of sending, in microseconds."""
    with _lock:
        if (agent, source) in _notes.heard or len(_notes.heard) < MOST_AGENTS:
            _notes.heard[agent, source] = (clock.now(), offset)


def refused(agent: str | None, error: object) -> None:
    if agent is None:
        return
    cause = clean(str(error)[:MOST_CAUSE_TEXT])
    with _lock:
        if agent in _notes.refused or len(_notes.refused) < MOST_AGENTS:
            causes = _notes.refused.setdefault(agent, {})
            cause = cause if cause in causes or len(causes) < MOST_CAUSES - 1 else OTHER_CAUSES
            causes[cause] = causes.get(cause, 0) + 1


def greeted(agent: str, greeting: Greeting) -> None:
    with _lock:
        if agent in _notes.greetings or len(_notes.greetings) < MOST_AGENTS:
            _notes.greetings[agent] = (clock.now(), greeting)


def called(agent: Agent, problem: str = "") -> None:
    """A call to the agent got through, or did not for this reason."""
    with _lock:
        _notes.contacts[agent.name] = (clock.now(), agent.connection, problem)


def used(token: int) -> None:
    with _lock:
        _notes.used.add(token)


def flush() -> None:
    """Write the waiting notes. Those about an agent that is not registered are dropped."""
    global _notes
    with _lock:
        notes, _notes = _notes, _Notes()
    if notes == _Notes():
        return
    with transaction.atomic():
        notes = _under_current_names(notes)
        wanted = {name for name, _ in notes.heard} | {*notes.refused, *notes.greetings, *notes.contacts}
        known = Agent.objects.filter(name__in=[name for name in wanted if clean(name) == name])
        ids = dict(known.values_list("name", "pk"))
        # Sorted, so that two processes lock rows in the same order.
        rows = [
            Heard(agent_id=ids[name], source=source, at=at, offset=offset)
            for (name, source), (at, offset) in sorted(notes.heard.items())
            if name in ids
        ]
        Heard.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["agent", "source"], update_fields=["at", "offset"]
        )
        for name in sorted(notes.refused.keys() & ids.keys()):
            _count(ids[name], notes.refused[name])
        for name in sorted(notes.greetings.keys() & ids.keys()):
            at, said = notes.greetings[name]
            fields = {key: getattr(said, key) for key in ("version", "automatic", "found", "sees", "blind")}
            GreetingRow.objects.update_or_create(agent_id=ids[name], defaults={"at": at, **fields})
        contacts = [
            Contact(agent_id=ids[name], at=at, connection=connection, problem=problem)
            for name, (at, connection, problem) in sorted(notes.contacts.items())
            if name in ids
        ]
        Contact.objects.bulk_create(
            contacts, update_conflicts=True, unique_fields=["agent"], update_fields=["at", "connection", "problem"]
        )
        Token.objects.filter(pk__in=notes.used).update(used_at=clock.now())


def _under_current_names(notes: _Notes) -> _Notes:
    current = names.load().current
    by_time = sorted(notes.heard.items(), key=lambda item: item[1][0])
    refusals: dict[str, dict[str, int]] = {}
    for name, causes in notes.refused.items():
        refusals[current(name)] = Counter(refusals.get(current(name))) + Counter(causes)
    return replace(
        notes,
        heard={(current(name), source): note for (name, source), note in by_time},
        refused=refusals,
        greetings={current(name): note for name, note in notes.greetings.items()},
    )


def _count(agent: int, causes: dict[str, int]) -> None:
    now, rows = clock.now(), Refusal.objects.filter(agent_id=agent)

    def add(cause: str, count: int) -> None:
        rows.get_or_create(agent_id=agent, cause=cause, defaults={"at": now})
        rows.filter(cause=cause).update(count=F("count") + count, at=now)

    for cause, count in sorted(causes.items()):
        add(cause, count)
    if oldest := list(rows.exclude(cause=OTHER_CAUSES).order_by("-at", "-pk")[MOST_CAUSES:]):
        rows.filter(pk__in=[row.pk for row in oldest]).delete()
        add(OTHER_CAUSES, sum(row.count for row in oldest))


async def flush_forever() -> None:
    while True:
        await asyncio.sleep(FLUSH_EVERY)
        await in_thread(flush)

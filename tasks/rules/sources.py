"""Avoids counting spend or effects twice when several sources report the same task."""

from hashlib import blake2b

import msgspec

from tasks.rules.events import CLIENT, FILE, PUSH, REPORTER, STREAM, Effect, Event, Spend, Status
from tasks.rules.task import Task

_RANK = {REPORTER: 4, CLIENT: 3, STREAM: 2, PUSH: 1}


def outranks(source: str, other: str) -> bool:
    return _RANK.get(source, 0) > _RANK.get(other, 0)


def same_source(event: Event, source: str) -> bool:
    """A reporter's live events and its imported file count as one source, since their ids reveal duplicates."""
    return event.source == source or (event.id is not None and {event.source, source} == {REPORTER, FILE})


def counts(task: Task, increment: Spend | Effect, event: Event) -> bool:
    """Whether an increment is new, and not another source's copy of one that was counted."""
    if increment is event.body and event.id is not None:
        return True
    if type(event.body) is Status and event.digest is not None:
        # Its timestamp identifies it, and of the copies without an id the log keeps whichever came first.
        return _leads(task, _identity(increment, event.digest), event.source if event.id else "")

    best = task.increment_source
    if best is None or (outranks(event.source, best) and not same_source(event, best)):
        task.increment_source = best = event.source
    if not same_source(event, best):
        return False
    if best == REPORTER and not task.increments:  # No source came before it, and none can outrank it.
        return True
    return _leads(task, _identity(increment, ""), best)


def _leads(task: Task, identity: str, source: str) -> bool:
    """Counts the increment for this source. True if no other source has already reported as many equal ones."""
    reported = task.increments.setdefault(identity, {})
    most = max(reported.values(), default=0)
    reported[source] = reported.get(source, 0) + 1
    return reported[source] > most


def _identity(increment: Spend | Effect, carrier: str) -> str:
    return blake2b(msgspec.json.encode((increment, carrier)), digest_size=8).hexdigest()

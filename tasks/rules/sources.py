"""Several sources may tell of one task. Nothing may count twice."""

from hashlib import blake2b

import msgspec

from tasks.rules.events import CLIENT, FILE, PUSH, REPORTER, STREAM, Effect, Event, Spend, Status
from tasks.rules.task import Task

_RANK = {REPORTER: 4, CLIENT: 3, STREAM: 2, PUSH: 1}


def outranks(source: str, other: str) -> bool:
    return _RANK.get(source, 0) > _RANK.get(other, 0)


def same_witness(event: Event, source: str) -> bool:
    """Ids tell a reporter's events apart, whether they come live or from its file."""
    return event.source == source or (event.id is not None and {event.source, source} == {REPORTER, FILE})


def counts(task: Task, increment: Spend | Effect, event: Event) -> bool:
    """Whether an increment is news, and not another source's copy of one that was counted."""
    if increment is event.body and event.id is not None:
        return True
    if type(event.body) is Status and event.body.timestamp is not None:
        # Its timestamp identifies it, and the log keeps whichever source's copy came first.
        copies = task.increments.setdefault(_identity(increment, event.body), [])
        witness = "" if event.id is None else event.source
        if copies and not (witness and witness in copies):
            return False
        copies[:] = [witness]
        return True

    best = task.increment_source
    if best is None or (outranks(event.source, best) and not same_witness(event, best)):
        task.increment_source = best = event.source
    if not same_witness(event, best):
        return False
    # A lesser source may have been first with it.
    identity = _identity(increment, None)
    copies = task.increments.get(identity, [])
    for copy in copies:
        if not same_witness(event, copy):
            copies.remove(copy)
            return False
    if event.source != REPORTER:  # Nothing outranks it, so nothing will ask.
        task.increments[identity] = [*copies, event.source]
    return True


def _identity(increment: Spend | Effect, status: Status | None) -> str:
    return blake2b(msgspec.json.encode((increment, status)), digest_size=8).hexdigest()

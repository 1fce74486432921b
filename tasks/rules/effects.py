"""Side effects: when each happened against the cancel window, and whether it still needs a person."""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple

from tasks.rules.follow_ups import COMPENSATION, UNDER_WAY, UNSUCCESSFUL, stage
from tasks.rules.task import Decided, Task, moment
from tasks.rules.units import Time

ACCEPT_EFFECT = "effect"  # a kind of decision; its subject is the effect's reference

STANDINGS = ("open", "undoing", "undo_failed", "undo_unconfirmed", "undone", "accepted")
OPEN = STANDINGS[:4]


class Reported(NamedTuple):
    """One `effect` event, with what the agent's other events say about it."""

    at: Time
    kind: str
    key: str | None
    description: str | None
    noop: bool
    compensates: str | None
    repeated: bool
    undone_by: int | None  # the task that reported the undo


class Entry(NamedTuple):
    """A line of the ledger."""

    reference: str  # its id in decisions; stable across a rebuild or an export
    at: Time
    kind: str
    key: str | None
    description: str | None
    compensates: str | None
    role: str  # "effect" if it was carried out; else "retry" (suppressed) or "undo"
    moment: str  # "" on a task with no window
    repeated: bool
    standing: str  # "" when there is nothing to settle
    undone_by: int | None


def entries(task: Task, reported: Iterable[Reported]) -> Iterator[Entry]:
    accepted, compensations = task.decided(ACCEPT_EFFECT), task.decided(COMPENSATION)
    twins: Counter[str] = Counter()
    for at, kind, key, description, noop, compensates, repeated, undone_by in reported:
        role = "retry" if noop else "effect" if compensates is None else "undo"
        digest = blake2b(ascii((at, kind, key, description, role)).encode(), digest_size=8).hexdigest()
        twins[digest] += 1
        reference = f"{digest}-{twins[digest]}"
        facts = (reference, at, kind, key, description, compensates, role, moment(task, at))
        if role == "effect":
            standing = _standing(task, undone_by is not None, accepted.get(reference), compensations.get(reference))
            yield Entry(*facts, bool(repeated), standing, undone_by)
        else:
            yield Entry(*facts, False, "", None)


def label(kind: str, key: str | None) -> str:
    return " ".join(f"{kind} {key or ''}".split())


def _standing(task: Task, undo_reported: bool, accepted: Decided | None, compensation: Decided | None) -> str:
    reached = stage(compensation)
    if undo_reported or reached == "completed":
        return "undone"
    if accepted and accepted.decision.value:
        return "accepted"
    if reached:
        return "undoing" if reached in UNDER_WAY else "undo_failed" if reached in UNSUCCESSFUL else "undo_unconfirmed"
    return "open" if task.state == "canceled" else ""

"""The columns of a task's row that are copied from its folded state, to filter, sort and walk the graph by."""

from functools import cache
from itertools import compress
from typing import NamedTuple

from tasks.clock import now
from tasks.db.sql import Columns
from tasks.eventlog.shelves import Shelf
from tasks.models.log import TaskRow
from tasks.rules import liveness
from tasks.rules.checks import may_fail
from tasks.rules.events import BARE_MESSAGE
from tasks.rules.task import Task
from tasks.rules.units import Time


class Copied(NamedTuple):
    quiet_since: Time | None
    caller: str | None
    context_id: str | None
    type: str
    state: str
    outcome: str | None
    started_at: Time
    requested_at: Time | None
    ended_at: Time | None
    reach_at: Time | None
    checked: bool


Changed = tuple[bool, ...]  # for each field of Copied

_INDEXED = {"caller", "context_id", "type", "state", "outcome", "started_at"}
_UNREAD_BY_WARNINGS = {"quiet_since", "caller", "type", "checked"}


def of(task: Task, stored: Copied, historic: bool) -> Copied:
    state, ended_at = (BARE_MESSAGE, task.replied_at) if task.is_bare_message else (task.state, task.ended_at)
    return Copied(
        None if historic else liveness.quiet_since(task),
        task.caller,
        task.context_id,
        task.type,
        state,
        task.outcome,
        now() if task.first_at is None else task.first_at,
        task.requested_at,
        ended_at,
        _reach_at(task, stored),
        may_fail(task),
    )


@cache
def bears_on_warnings(changed: Changed) -> bool:
    return not _UNREAD_BY_WARNINGS.issuperset(compress(Copied._fields, changed))


@cache
def to_write(changed: Changed) -> Changed:
    """SQLite rewrites the index of each column that an update names. Naming all others lets tasks share an update."""
    return tuple(one or name not in _INDEXED for name, one in zip(Copied._fields, changed, strict=True))


@cache
def update_of(named: Changed) -> Columns:
    return Columns(TaskRow, " ".join(["id arrivals folded folded_until last_at", *compress(Copied._fields, named)]))


def _reach_at(task: Task, stored: Copied) -> Time | None:
    if isinstance(shelf := task.artifacts, Shelf):  # The stored time covers the artifacts that were not read.
        times = [stored.reach_at, task.said_at, *(output.reach_at for output in shelf.loaded.values())]
    else:
        times = [task.said_at, *[output.reach_at for output in shelf.values()]]
    return min([at for at in times if at is not None], default=None)

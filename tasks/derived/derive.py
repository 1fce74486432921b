"""Warnings and checks span tasks, so they are derived after the commit, by one thread of one process at a time.

Every change is queued in the transaction that makes it. So when a cancel and a new edge commit at once, whichever is
derived second sees both.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import OperationalError

from tasks.db import locks
from tasks.db.sql import among, execute, in_turn, many, select
from tasks.db.wakeup import Wakeup
from tasks.derived import cancels, checks, delegate_costs, edges, spend, task_types, upkeep, warnings, workflows
from tasks.derived.passages import matching
from tasks.eventlog import changes, names
from tasks.eventlog.aside import Attempt
from tasks.eventlog.changes import mark
from tasks.models.agents import Agent
from tasks.models.aside import Stage
from tasks.models.log import TaskRow

__all__ = ["catch_up", "keep_up", "mark", "mark_agent"]

_LOCK = "derive"
_left_to_the_job = Wakeup()
_TEXT_WAIT = 2.0  # seconds; an answer that comes after it says that text is still being compared


def catch_up(timeout: float | None = None, everything: bool = False) -> bool:
    """Derive all that was committed before the call.

    A `timeout` is for pages: they wait only for what is urgent, leave long work to the job, and get False if they
    are behind. With `everything`, what is not urgent is waited for too.
    """
    if timeout is None:
        with suppress(OperationalError):  # A full disk can still be read.
            matching.catch_up(_TEXT_WAIT, sweep=False)
    [(newest,)] = select(f"SELECT MAX(id) FROM change {'' if timeout is None or everything else 'WHERE urgent'}")
    deadline = None if timeout is None else time.monotonic() + timeout
    while newest is not None and select("SELECT 1 FROM change WHERE id <= %s LIMIT 1", newest):
        if deadline is not None and time.monotonic() > deadline:
            return False
        try:
            with locks.try_lock(_LOCK) as mine:
                if mine:
                    _round(quick=timeout is not None)
        except warnings.TooMany:
            _left_to_the_job.wake_on_commit()
            return False
        except OperationalError:  # A full disk can still be read.
            if timeout is None:
                raise
            return False
        if not mine:
            time.sleep(locks.RETRY)
    return True


def _take_a_round() -> bool:
    """Whether there is more to do at once."""
    if not select("SELECT 1 FROM change LIMIT 1"):
        return False
    with locks.try_lock(_LOCK) as mine:
        return mine and _round()


async def keep_up() -> None:
    with _left_to_the_job.listen() as hurry:
        await upkeep.work_through(_take_a_round, pause=0.05, longest_pause=0.4, hurry=hurry)


@contextmanager
def paused() -> Iterator[None]:
    """Nothing is derived or compared meanwhile, in any process. Enter it outside a transaction."""
    with locks.lock(matching.LOCK), locks.lock(_LOCK):
        yield


def mark_agent(agent: Agent) -> None:
    """After a change to a setting that the rules read."""
    mark(list(TaskRow.objects.filter(agent=agent).values_list("pk", flat=True)))


@upkeep.by_index()
def _round(quick: bool = False) -> bool:
    """Whether the round was a full one."""
    ids, changed, warning, full = changes.oldest()
    renamed = names.load()
    attempt = Attempt(Stage.DERIVE)  # Step by step, so that a task whose costs fail still gives its warnings.
    attempt.run(lambda pks: task_types.update(pks, renamed), changed)
    moved = attempt.run(lambda pks: edges.update(pks, renamed, warning), changed)
    # What failed on a task that is set aside may have been its warnings.
    changed, warning = changed.union(*moved), warning.union(*moved, attempt.suspects(changed - warning))
    attempt.run(workflows.update, changed)
    delegated = {pk: costs for found in attempt.run(delegate_costs.around, changed) for pk, costs in found.items()}
    attempt.run(lambda pks: cancels.update(pks, delegated), changed | delegated.keys())
    attempt.run(checks.update, changed | delegated.keys())
    attempt.run(spend.update, changed)
    attempt.run(lambda pks: warnings.update(pks, quick), warning)
    attempt.finish(changed)
    with in_turn():
        execute(f"DELETE FROM change WHERE id {among()}", many(ids))
    return full

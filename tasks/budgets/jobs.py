"""The job: it looks at a workflow when a commit changes one of its tasks, and when its running time is up."""

import asyncio
import time
from collections.abc import Sequence

from tasks.budgets import looking
from tasks.clock import now
from tasks.db import hints, wakeup
from tasks.db.threads import in_thread
from tasks.models.budgets import Budget
from tasks.rules.units import SECOND, Time

_POLL = 0.5  # seconds between looks for a changed budget, which may come from another process
_PAUSE = 0.05  # seconds at least between looks
_PERIOD = 0.18  # seconds from the start of one look to the next, under load
_SWEEP = 3.0  # seconds at least between sweeps, for hints that were lost


async def watch() -> None:
    while True:
        if budgets := await in_thread(_load):
            await _watch(budgets)
        else:
            await asyncio.sleep(_POLL)


def _load() -> list[Budget]:
    return list(Budget.objects.order_by("pk"))


def _version(budgets: Sequence[Budget]) -> list[tuple[int, Time]]:
    return [(budget.pk, budget.changed_at) for budget in budgets]


async def _watch(budgets: Sequence[Budget]) -> None:
    """Until a budget changes."""
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    changed: set[int] = set()
    deadlines: dict[int, Time] = {}
    sweep_at = poll_at = 0.0

    def note(pks: set[int]) -> None:
        changed.update(pks)
        woken.set()

    stop_listening = hints.listen(lambda pks: loop.call_soon_threadsafe(note, pks))
    try:
        while True:
            if (began := time.monotonic()) >= poll_at:
                poll_at = began + _POLL
                if _version(await in_thread(_load)) != _version(budgets):
                    return
            if began >= sweep_at:
                deadlines = await in_thread(looking.sweep, budgets)
                sweep_at = time.monotonic() + max(_SWEEP, 30 * (time.monotonic() - began))
                began = time.monotonic()
            at = now()
            due = {root for root, deadline in deadlines.items() if deadline < at}
            if pks := changed | due:
                changed.clear()
                for root in due:
                    del deadlines[root]
                deadlines |= await in_thread(looking.look, budgets, pks)
                # Fewer and larger looks leave more to ingest. After a long one, charges have waited enough.
                took = time.monotonic() - began
                await asyncio.sleep(max(_PAUSE, min(12 * took, _PERIOD - took)))
            soonest = min(deadlines.values(), default=at + SECOND)
            await wakeup.wait(woken, min(_POLL, max(0, soonest - now()) / SECOND))
    finally:
        stop_listening()

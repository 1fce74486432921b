"""What the derived tables share: a job that works through a queue, and writing only the rows that differ."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import transaction

from tasks.db import hints, wakeup
from tasks.db.sql import Columns, Row, execute, in_turn, postgres
from tasks.db.threads import in_thread

_REST = 10  # times as long as a round took
_QUIET = 0.15  # seconds without a commit, which show that a load has ended
_POLL = 1.0  # seconds between looks for what another process has left


async def work_through(
    take_a_round: Callable[[], bool], pause: float, longest_pause: float, hurry: asyncio.Event | None = None
) -> None:
    """`take_a_round` says whether there is more to do at once. `hurry` cuts a rest short."""
    hurry = hurry or asyncio.Event()
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    heard_at = loop.time()

    def hear() -> None:
        nonlocal heard_at
        heard_at = loop.time()
        woken.set()

    stop_listening = hints.listen(lambda pks: loop.call_soon_threadsafe(hear))
    try:
        while True:
            began = loop.time()
            while await in_thread(take_a_round):
                began = loop.time()
            # Under load, fewer and larger rounds leave more to ingest. A reader that cannot wait catches up itself.
            until = loop.time() + min(_REST * (loop.time() - began), longest_pause)
            least = loop.time() + pause
            while not hurry.is_set() and (rest := max(least, min(until, heard_at + _QUIET)) - loop.time()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(hurry.wait(), rest)
            if not hurry.is_set():
                await wakeup.wait(woken, _POLL)
            hurry.clear()
    finally:
        stop_listening()


@contextmanager
def by_index() -> Iterator[None]:
    """A round looks rows up by id. Until PostgreSQL has statistics, it would scan a whole table for a hundred ids."""
    if postgres():
        execute("SET enable_seqscan = off")
    try:
        yield
    finally:
        allow_scans()


def allow_scans() -> None:
    """Ends `by_index`, for a round that turns out to read much of a table."""
    if postgres():
        execute("RESET enable_seqscan")


def replace(
    columns: Columns,
    stored: Iterable[Row],
    wanted: Iterable[Row],
    then: Callable[[list[Any]], None] = lambda keys: None,
) -> None:
    """A row's key is its task and its second column. `then` gets the keys that changed, inside the transaction."""
    old, new = ({(row[0], row[1]): row for row in rows} for rows in (stored, wanted))
    if changed := [key for key in new | old if old.get(key) != new.get(key)]:
        with in_turn(), transaction.atomic():
            Columns(columns.model, " ".join(columns.names[:2])).delete([key for key in changed if key not in new])
            columns.upsert([new[key] for key in changed if key in new], keys=2)
            hints.announce(task for task, _ in changed)
            then(changed)

"""Background work: coroutines that run in the server's event loop until it stops."""

import asyncio
import logging
import time

from django.utils.module_loading import import_string

log = logging.getLogger(__name__)

EVERYWHERE = ["tasks.ingest.offset.keep_pulse", "tasks.store.accounts.health.flush_forever"]
BACKGROUND = [
    "tasks.store.deriving.derive.keep_up",
    "tasks.store.passages.matching.keep_up",
    "tasks.agents.outbox.run",
    "tasks.agents.watcher.run",
    "tasks.alerts.jobs.watch",
    "tasks.alerts.jobs.deliver",
    "tasks.store.keeping.erasure.keep_retention",
]

failures: dict[str, int] = {}  # for each job that this process runs

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 10.0


async def supervise(path: str) -> None:
    """Runs a job, and starts it again whenever it raises."""
    failures[path] = 0
    pause = _FIRST_PAUSE
    while True:
        started = time.monotonic()
        try:
            await import_string(path)()
            return
        except Exception:
            failures[path] += 1
            if time.monotonic() - started > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            log.exception("A job failed and will start again", extra={"job": path, "pause": pause})
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)

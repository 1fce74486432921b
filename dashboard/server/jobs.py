"""Background work: coroutines that run in the server's event loop until it stops."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection

from dashboard import live, relay
from dashboard.metrics import job_failures
from dashboard.roles import JOBS, WEB
from tasks.agents import outbox, probing, watcher
from tasks.alerts import jobs as alerts
from tasks.budgets import jobs as budgets
from tasks.derived import derive, retries, stalls
from tasks.derived.passages import matching
from tasks.eventlog import health
from tasks.ingest import offset
from tasks.services import erasure

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[None]]

# The names are labels of a metric, so they stay as they are when the code moves.
_IN_EVERY_PROCESS: dict[str, Job] = {
    "tasks.ingest.offset.keep_pulse": offset.record_loop_ticks,
    "tasks.store.accounts.health.flush_forever": health.flush_forever,
    "dashboard.relay.run": relay.run,
}
_BY_ROLE: dict[str, dict[str, Job]] = {
    WEB: {"dashboard.live.run": live.run},
    JOBS: {
        "tasks.store.deriving.derive.keep_up": derive.keep_up,
        "tasks.derived.passages.matching.keep_up": matching.keep_up,
        "tasks.derived.stalls.keep_up": stalls.keep_up,
        "tasks.derived.retries.keep_up": retries.keep_up,
        "tasks.agents.outbox.run": outbox.run,
        "tasks.agents.watcher.run": watcher.run,
        "tasks.agents.probing.run": probing.run,
        "tasks.alerts.jobs.watch": alerts.watch,
        "tasks.alerts.jobs.deliver": alerts.deliver,
        "tasks.budgets.jobs.watch": budgets.watch,
        "tasks.store.keeping.erasure.keep_retention": erasure.keep_retention,
    },
}

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 10.0


def for_roles(roles: Collection[str]) -> dict[str, Job]:
    return _IN_EVERY_PROCESS | {name: job for role in roles for name, job in _BY_ROLE.get(role, {}).items()}


async def supervise(name: str, job: Job) -> None:
    """Runs a job, and starts it again whenever it raises."""
    job_failures[name] = 0
    pause = _FIRST_PAUSE
    while True:
        started = time.monotonic()
        try:
            await job()
            return
        except Exception:
            job_failures[name] += 1
            if time.monotonic() - started > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            log.exception("A job failed and will start again", extra={"job": name, "pause": pause})
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)

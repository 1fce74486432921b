"""Background jobs."""

import asyncio
from queue import SimpleQueue

from dashboard.metrics import job_failures
from dashboard.roles import ROLES
from dashboard.server import jobs
from tasks.derived import upkeep


def test_the_names_that_label_the_metric_stay():
    assert jobs.for_roles(ROLES).keys() >= {
        "dashboard.live.run",
        "dashboard.relay.run",
        "tasks.agents.outbox.run",
        "tasks.agents.watcher.run",
        "tasks.alerts.jobs.deliver",
        "tasks.alerts.jobs.watch",
        "tasks.ingest.offset.keep_pulse",
        "tasks.store.accounts.health.flush_forever",
        "tasks.store.deriving.derive.keep_up",
        "tasks.store.keeping.erasure.keep_retention",
    }


async def test_a_job_that_raises_starts_again(monkeypatch):
    faults = [OSError("first"), ValueError("second")]

    async def flaky():
        if faults:
            raise faults.pop()

    monkeypatch.setattr(jobs, "_FIRST_PAUSE", 0)
    await jobs.supervise("flaky", flaky)
    assert job_failures.pop("flaky") == 2


async def test_a_queue_is_not_left_to_rest_once_commits_have_stopped(monkeypatch):
    rounds = SimpleQueue()
    for name, value in {"_REST": 10**9, "_QUIET": 0, "_POLL": 0}.items():
        monkeypatch.setattr(upkeep, name, value)
    job = asyncio.create_task(upkeep.work_through(lambda: rounds.put("round"), pause=0, longest_pause=3600))
    try:
        assert [await asyncio.to_thread(rounds.get, timeout=45) for _ in range(2)] == ["round"] * 2
    finally:
        job.cancel()


async def test_a_rest_can_be_cut_short():
    rounds, hurry = SimpleQueue(), asyncio.Event()
    job = asyncio.create_task(upkeep.work_through(lambda: rounds.put("round"), 3600, 3600, hurry))
    try:
        for _ in range(3):
            assert await asyncio.to_thread(rounds.get, timeout=45) == "round"
            hurry.set()
    finally:
        job.cancel()

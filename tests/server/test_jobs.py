"""Background jobs."""

from django.utils.module_loading import import_string

from dashboard.roles import ROLES, jobs_of
from tasks import jobs


def test_every_job_exists():
    assert all(callable(import_string(path)) for path in jobs_of(ROLES))


async def test_a_job_that_raises_starts_again(monkeypatch):
    faults = [OSError("first"), ValueError("second")]

    async def flaky():
        if faults:
            raise faults.pop()

    monkeypatch.setattr(jobs, "flaky", flaky, raising=False)
    monkeypatch.setattr(jobs, "_FIRST_PAUSE", 0)
    await jobs.supervise("tasks.jobs.flaky")
    assert jobs.failures.pop("tasks.jobs.flaky") == 2

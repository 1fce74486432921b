"""What a process does. One process has all three roles unless told otherwise."""

from collections.abc import Collection

from tasks import jobs

WEB = "web"  # pages, live updates and the API
INGEST = "ingest"  # the routes that take events
JOBS = "jobs"  # all of tasks.jobs.BACKGROUND
ROLES = (WEB, INGEST, JOBS)


def jobs_of(roles: Collection[str]) -> list[str]:
    return [
        *jobs.EVERYWHERE,
        "dashboard.relay.run",
        *(["dashboard.live.run"] if WEB in roles else []),
        *(jobs.BACKGROUND if JOBS in roles else []),
    ]

"""What a process does. One process has all three roles unless told otherwise."""

WEB = "web"  # pages, live updates and the API
INGEST = "ingest"  # the routes that take events
JOBS = "jobs"  # deriving, matching, calls to agents, alerts and retention
ROLES = (WEB, INGEST, JOBS)

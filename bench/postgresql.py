"""Ingest on PostgreSQL, beside COPY."""

from bench import floors, load
from bench.harness import DATABASES, POSTGRESQL, Row
from bench.ingest import EVENTS, LOADS, against, rate


def measure(run):
    if POSTGRESQL not in DATABASES:
        yield Row("Ingest on PostgreSQL", "at least 0.2 of COPY", "PostgreSQL is not installed.", None)
        return
    for label, mixed in LOADS.items():
        events = list(load.events(run.size(EVENTS), mixed))
        with run.install(POSTGRESQL) as server:
            ours = rate(server, events, mixed)
        floor = floors.copy_rate(server.env["TASKWAKE_DATABASE_URL"], events)
        yield against(f"Ingest on PostgreSQL{label}", 0.2, ours, "COPY", floor)

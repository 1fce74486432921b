"""Ingest on PostgreSQL with passages, workflows and budgets on, beside COPY."""

from bench import floors
from bench.harness import DATABASES, POSTGRESQL, Row
from bench.ingest import against, loads, rate_with_everything


def measure(run):
    if POSTGRESQL not in DATABASES:
        yield Row("Ingest on PostgreSQL", "at least 0.15 of COPY", "PostgreSQL is not installed.", None)
        return
    for label, events, mixed in loads(run):
        with run.install(POSTGRESQL) as server:
            ours = rate_with_everything(server, events, mixed)
        floor = floors.copy_rate(server.env["TASKWAKE_DATABASE_URL"], events)
        yield against(f"Ingest on PostgreSQL, {label}", 0.15, ours, "COPY", floor)

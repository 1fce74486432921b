"""Ingest into a database that holds 1,000,000 events, beside an empty one."""

from bench import history, load
from bench.ingest import EVENTS, against, rate


def measure(run):
    events = list(load.events(run.size(EVENTS) // 2))
    for database, (_, large) in history.stored(run).items():
        with run.install(database) as server:
            empty = rate(server, events, mixed=False)
        with large.server as server:
            full = rate(server, events, mixed=False)
        yield against(
            f"Ingest with {large.events:,} events stored, {database}", 0.5, full, "the rate when empty", empty
        )

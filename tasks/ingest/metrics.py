"""Prometheus metrics of this process's ingest."""

from prometheus_client import Counter, Gauge, Histogram

from tasks import clock
from tasks.ingest import backpressure
from tasks.rules.units import SECOND, Time

_events = Counter("taskwake_ingest_events", "Events answered by this process.", ["result"])
_accepted, _duplicate, _rejected = (_events.labels(result) for result in ("accepted", "duplicate", "rejected"))
_lag = Histogram("taskwake_ingest_lag_seconds", "From receiving a batch to its commit.")
refusals = Counter("taskwake_ingest_refusals", "Requests and messages refused whole, by HTTP status.", ["status"])
store_failures = Counter("taskwake_ingest_store_failures", "Batches left unanswered because the database failed.")
sockets = Gauge("taskwake_ingest_sockets", "Open ingest WebSockets.")
Gauge("taskwake_ingest_in_flight_bytes", "Read and not yet stored.").set_function(backpressure.used)


def count(received: Time, accepted: int, duplicates: int, rejected: int) -> None:
    _accepted.inc(accepted)
    _duplicate.inc(duplicates)
    _rejected.inc(rejected)
    _lag.observe(max(0, clock.now() - received) / SECOND)

"""Ingest on SQLite, beside plain sqlite3 and Flower."""

from bench import floors, flower, load
from bench.harness import SQLITE, Row, count, megabytes, pour
from tests.support.services import Redis

EVENTS = 100_000
LOADS = {"": False, ", with cancels, references and pricing": True}


def rate(server, events, mixed):
    """Events a second over the WebSocket of a running server, until warnings and checks are derived."""
    pour(server, load.events(1000, mixed, seed="warming"))
    ended, warned = count(server, "task WHERE ended_at IS NOT NULL"), count(server, "warning")
    accepted, seconds = pour(server, events)
    assert accepted == len(events)
    assert count(server, "task WHERE ended_at IS NOT NULL") - ended == sum(map(_ends, events))
    assert not count(server, "charge WHERE amount IS NULL")
    assert (count(server, "warning") > warned) == mixed
    return accepted / seconds


def _ends(event):
    return "statusUpdate" in event and event["statusUpdate"]["status"]["state"] != "TASK_STATE_WORKING"


def against(measure, least, ours, name, theirs):
    result = f"{ours / theirs:.2f}: {ours:,.0f} against {theirs:,.0f} events/s"
    return Row(measure, f"at least {least} of {name}", result, ours >= least * theirs)


def measure(run):
    rates, peaks = [], []
    for label, mixed in LOADS.items():
        events = list(load.events(run.size(EVENTS), mixed))
        with run.install(SQLITE) as server:
            rates.append(rate(server, events, mixed))
            peaks.append(megabytes(server, peak=True))
        yield against(f"Ingest on SQLite{label}", 0.25, rates[-1], "the floor", floors.sqlite_rate(run.folder, events))
    yield Row("The server's peak memory meanwhile", "under 200 MB", f"{max(peaks):.0f} MB", max(peaks) < 200)
    if Redis.binary():
        name = f"Flower {flower.version()}"
        yield against("Ingest on SQLite", 1, rates[0], f"the rate of {name}", flower.rate(run.size(EVENTS) // 2))
    else:
        yield Row("Ingest on SQLite", "at least Flower's rate", "Redis is not installed.", None)

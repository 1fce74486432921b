"""Ingest on SQLite, beside plain sqlite3 and Flower."""

import statistics
from functools import partial

from bench import floors, flower, load
from bench.harness import SQLITE, Row, count, megabytes, pour
from tests.support.services import Redis

EVENTS = 100_000
ROUNDS = 3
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
    peaks = []

    def ours(events, mixed):
        with run.install(SQLITE) as server:
            found = rate(server, events, mixed)
            peaks.append(megabytes(server, peak=True))
        return found

    for label, mixed in LOADS.items():
        events = list(load.events(run.size(EVENTS), mixed))
        sides = [partial(ours, events, mixed), partial(floors.sqlite_rate, run.folder, events)]
        if not mixed and Redis.binary():
            name = f"the rate of Flower {flower.version()}"
            sides.append(partial(flower.rate, len(events) // 2))
        product, floor, *rival = in_turns(sides)
        yield against(f"Ingest on SQLite{label}", 0.25, product, "the floor", floor)
        if rival:
            yield against("Ingest on SQLite", 1, product, name, *rival)
        elif not mixed:
            yield Row("Ingest on SQLite", "at least Flower's rate", "Redis is not installed.", None)
    yield Row("The server's peak memory meanwhile", "under 200 MB", f"{max(peaks):.0f} MB", max(peaks) < 200)


def in_turns(sides):
    """Each side's median. They take turns, since a shared machine's speed drifts from one minute to the next."""
    rounds = [[side() for side in sides] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))

"""Ingest on SQLite with passages, workflows and budgets on, beside plain sqlite3 and Flower."""

import statistics
from functools import partial

from bench import floors, flower, load
from bench.harness import SQLITE, Row, count, megabytes, pour
from tests.support import events as ev
from tests.support.services import Redis
from tests.support.waiting import wait_for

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


def loads(run):
    """Each load at both sizes: its name, its events, and whether it is the mix."""
    for size in (run.size(EVENTS) // 10, run.size(EVENTS)):
        for label, mixed in LOADS.items():
            yield f"{size:,} events{label}", list(load.events(size, mixed, delegating=True)), mixed


def rate_with_everything(server, events, mixed):
    """`rate` while a budget is enforced. Passages and workflows are on in any case, and must have had work."""
    server.run("budget", "set", "cap", "--amount", "5", "--minutes", "60", "--enforce")
    found = rate(server, events, mixed)
    assert count(server, "indexed_text") == count(server, "task")
    assert count(server, "delegation") == sum("delegated" in event for event in events) > 0
    assert not count(server, "budget_breach")
    pour(server, [ev.task("costly"), ev.spend("costly", "6")])
    wait_for(lambda: count(server, "budget_breach"), "the budget to act")
    return found


def rate_of_storing(run, events):
    """With nothing derived or matched: the most that any tuning of those could give."""
    with run.install(SQLITE, "--role", "ingest") as server:
        pour(server, load.events(1000, seed="warming"), deriving=False)
        accepted, seconds = pour(server, events, deriving=False)
        assert accepted == len(events) and not count(server, "indexed_text")
    return accepted / seconds


def measure(run):
    peaks = []

    def ours(events, mixed):
        with run.install(SQLITE) as server:
            found = rate_with_everything(server, events, mixed)
            peaks.append(megabytes(server, peak=True))
        return found

    for label, events, mixed in loads(run):
        title = f"Ingest on SQLite, {label}"
        sides = [partial(ours, events, mixed), partial(floors.sqlite_rate, run.folder, events)]
        if not mixed and Redis.binary():
            name = f"the rate of Flower {flower.version()}"
            sides += [partial(flower.rate, min(len(events), EVENTS // 2)), partial(rate_of_storing, run, events)]
        # Only the headline is worth the time of several rounds.
        product, floor, *rival = in_turns(sides, ROUNDS if len(events) >= EVENTS and not mixed else 1)
        yield against(title, 0.25, product, "the floor", floor)
        if rival:
            theirs, storing = rival
            yield against(title, 1.5, product, name, theirs)
            yield against(f"{title}, only stored and folded", 1.5, storing, name, theirs)
        elif not mixed:
            yield Row(title, "at least 1.5 of Flower's rate", "Redis is not installed.", None)
    yield Row("The server's peak memory meanwhile", "under 200 MB", f"{max(peaks):.0f} MB", max(peaks) < 200)


def in_turns(sides, times=ROUNDS):
    """Each side's median. They take turns, since a shared machine's speed drifts from one minute to the next."""
    rounds = [[side() for side in sides] for _ in range(times)]
    return map(statistics.median, zip(*rounds, strict=True))

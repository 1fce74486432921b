"""A long chat, in which every stopped answer warns all later turns."""

import json
import subprocess
import time
from itertools import islice
from pathlib import Path

from bench.harness import DATABASES, SQLITE, Row, count, megabytes, ms, page_seconds, pour, process_megabytes
from bench.history import command
from tests.support import events as ev
from tests.support.chat import chat, turn

MOST_MEGABYTES = 100
STREAMED = 5  # tasks of the report with paths, which as a whole grows with the cube of the turns


def warnings_on(number):
    return (number + 9) // 10


def weighed(server, address, shows):
    """The median seconds of three requests, and by how much they raised the server's memory at its peak."""
    if (peak := Path(f"/proc/{server.process.pid}/clear_refs")).exists():
        peak.write_text("5")  # starts the peak anew
    before = megabytes(server)
    seconds = sorted(page_seconds(server, address, shows) for _ in range(3))[1]
    return seconds, max(0, megabytes(server, peak=True) - before)


def requests(server, measure, addresses):
    taken = {name: weighed(server, *address) for name, address in addresses.items()}
    result = ", ".join(f"{name} {ms(seconds)}" for name, (seconds, _) in taken.items())
    slowest, largest = map(max, zip(*taken.values(), strict=True))
    met = slowest < 1 and largest < MOST_MEGABYTES
    return Row(measure, f"under 1 s and {MOST_MEGABYTES} MB more", f"{result}; at most {largest:,.0f} MB more", met)


def check_newest(task, turns):
    lengths = {len(warning["path"]) for warning in task["warnings"]}
    assert lengths == {turns - source for source in range(0, turns - 1, 10)}


def report(server, turns, where):
    began = time.perf_counter()
    with server.popen("report", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            lines = list(islice(process.stdout, 1 + STREAMED))
            seconds, peak = time.perf_counter() - began, process_megabytes(process, peak=True)
        finally:
            process.kill()
    check_newest(json.loads(lines[1].rstrip(",\n")), turns)
    empty, whole = command(server, "report", "--agent", "nobody"), command(server, "report", "--no-paths")
    assert whole.lines == turns + 2
    more = [max(0, each - empty.megabytes) for each in (peak, whole.megabytes)]
    result = (
        f"first {STREAMED} tasks in {seconds:.1f} s and {more[0]:,.0f} MB more; "
        f"all without paths in {whole.seconds:.1f} s and {more[1]:,.0f} MB more"
    )
    return Row(f"`report` of {where}", f"streams, under {MOST_MEGABYTES} MB more", result, max(more) < MOST_MEGABYTES)


def changes(server, turns, where):
    late = [pour(server, [ev.spend(f"turn-{number}", "0.5", at=number * 10 + 1.5)])[1] for number in (0, 1)]
    assert server.task("worker", "turn-0")["spend"][0]["total"] == "0.51"
    _, added = pour(server, turn(turns))
    assert count(server, "warning") == sum(map(warnings_on, range(turns + 1)))
    result = f"a late charge on an early turn {ms(max(late))}, one more turn {ms(added)}"
    return Row(f"Changes to {where}, until derived", "under 1 s", result, max(*late, added) < 1)


def measure(run):
    for database in DATABASES:
        for turns in map(run.size, (200, 2_000) if database == SQLITE else (2_000,)):
            where, last = f"a chat of {turns:,} turns, {database}", f"turn-{turns - 1}"
            with run.install(database) as server:
                pour(server, chat(turns))
                assert count(server, "warning") == sum(map(warnings_on, range(turns)))
                check_newest(server.task("worker", last), turns)
                api = {
                    "list": ("/api/v1/tasks", last),
                    "list without paths": ("/api/v1/tasks?paths=false&limit=1000", last),
                    "last turn": (f"/api/v1/tasks/worker/{last}", last),
                    "reviews": ("/api/v1/reviews", "turn-"),
                }
                yield requests(server, f"API on {where}", api)
                pages = {
                    "last turn": (f"/tasks/worker/{last}", "offer-automatic"),
                    "first turn": ("/tasks/worker/turn-0", "may rest on"),
                    "overview": ("/", "turn-"),
                    "list": ("/tasks", last),
                    "review": ("/review", "turn-"),
                }
                yield requests(server, f"Pages of {where}", pages)
                yield report(server, turns, where)
                yield changes(server, turns, where)

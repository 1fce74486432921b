"""One very large task: do one more event, a late charge and its page cost more than on a task a tenth of the size?"""

import statistics
import time
from decimal import Decimal
from pathlib import Path

from bench import load
from bench.harness import DATABASES, SQLITE, Row, agent_token, count, cpu_seconds, derived, median_seconds, ms, pour
from tests.support import events as ev
from tests.support.waiting import wait_for

ROUNDS = 20
TARGET = "at most twice the cost"


def written(server):
    """Bytes so far, where there is a /proc to say."""
    counts = Path(f"/proc/{server.process.pid}/io")
    return int(counts.read_text().split("wchar:")[1].split()[0]) if counts.exists() else float("nan")


def costs(server, events):
    """For one event: the time until it is acknowledged, and the processor time and bytes until all is derived.

    Each is sent once the checks of the last are derived. Text is matched at its own pace, and waited for at the end.
    """
    token, waits = agent_token(server), []
    cpu, size = cpu_seconds(server), written(server)
    for event in events:
        began = time.perf_counter()
        server.send(event, token=token)
        waits.append(time.perf_counter() - began)
        wait_for(lambda: not count(server, "change"), "warnings and checks", timeout=60)
    derived(server)
    return statistics.median(waits), (cpu_seconds(server) - cpu) / ROUNDS, (written(server) - size) / ROUNDS


def page(server, name):
    return median_seconds(server, f"/task?agent=worker&task={name}", rounds=5)


def artifacts(server, size):
    name = f"artifacts-{size}"

    def chunk(n):
        return ev.chunk(name, f"file-{n}", f"Page {n}", last=True, at=1 + n / 1000, id=f"e{n}")

    pour(server, [ev.task(name, at=0), *map(chunk, range(size))])
    found = costs(server, map(chunk, range(size, size + ROUNDS)))
    assert len(server.task("worker", name)["artifacts"]) == size + ROUNDS
    return *found, page(server, name)


def charges(server, size):
    name = f"charges-{size}"
    pour(server, [ev.task(name, at=0), *(ev.spend(name, "0.01", at=2 + n / 100, id=f"e{n}") for n in range(size))])
    found = costs(server, (ev.spend(name, "0.01", at=1 + n / 100, id=f"late{n}") for n in range(ROUNDS)))
    assert Decimal(server.task("worker", name)["spend"][0]["total"]) == Decimal("0.01") * (size + ROUNDS)
    return *found, page(server, name)


def measure(run):
    shapes = (
        ("One more event on", "artifacts", artifacts, 5_000),
        ("A late charge behind", "charges", charges, 100_000),
    )
    for database in DATABASES:
        with run.install(database) as server:
            pour(server, load.events(200))
            for what, things, shape, full in shapes:
                size = run.size(full)
                small, large = shape(server, size // 10), shape(server, size)
                sizes = f"{size:,} {things} against {size // 10:,}"
                names = [f"{what} {sizes}: {cost}" for cost in ("the answer", "processor time", "bytes written")]
                for name, less, more in zip([*names, f"The page of {sizes}"], small, large, strict=True):
                    in_bytes = name.endswith("written")
                    if database == SQLITE or not in_bytes:  # PostgreSQL's own processes do its writing.
                        shown = [f"{n / 1000:,.0f} KB" if in_bytes else ms(n) for n in (more, less)]
                        yield Row(f"{name}, {database}", TARGET, " against ".join(shown), more <= 2 * less)

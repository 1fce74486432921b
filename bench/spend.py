"""The spend page as the tasks grow tenfold, one in ten of them canceled. It should take at most twice as long."""

import random
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta

from bench.harness import databases, figure, heading, running_server
from tests.support import events as ev

SIZES = (10_000, 100_000)
AGENTS, TYPES, ROUNDS = 10, 3, 15  # types for each agent


def task_events(number, chance):
    id, agent = f"t{number}", f"agent-{chance.randrange(AGENTS)}"
    start = datetime.now(UTC) - timedelta(days=0.01 + 29 * chance.random())
    asked, end = start + timedelta(seconds=10), start + timedelta(seconds=10 + 5 * chance.random())
    yield ev.task(id, type=f"{agent}-{chance.randrange(TYPES)}", at=start, agent=agent)
    if number % 10 == 0:
        yield ev.cancel_request(id, at=asked, agent=agent)
    yield ev.spend(id, "0.0123", at=asked, agent=agent)
    yield ev.status(id, "completed" if number % 10 else "canceled", at=end, agent=agent)


def milliseconds(server):
    began = time.perf_counter()
    server.get("/spend").raise_for_status()
    return 1000 * (time.perf_counter() - began)


def main():
    for database in sys.argv[1:] or databases():
        heading(f"The spend page on {database}, median of {ROUNDS} requests")
        with running_server(database) as server:
            chance, medians = random.Random(1), []
            for stored, size in zip((0, *SIZES), SIZES, strict=False):
                for first in range(stored, size, 500):
                    server.send(*(event for n in range(first, first + 500) for event in task_events(n, chance)))
                server.task("agent-0", "t0")  # The API waits until all is derived.
                medians.append(statistics.median(milliseconds(server) for _ in range(ROUNDS)))
                figure(f"{size:,} tasks", f"{medians[-1]:.0f} ms")
            figure("Ratio", f"{medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    main()

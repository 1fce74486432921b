"""Events stored and answered each second, and the server's memory meanwhile."""

import argparse
import json
import time
from datetime import UTC, datetime, timedelta

from bench.harness import databases, figure, heading, megabytes, running_server, spread
from tests.support import events as ev

TASKS_AT_ONCE = 50
EVENTS_A_TASK = 50
IN_FLIGHT = 8


def life(task_id):
    """A task streams documents and reports its spend, until it is canceled or completes."""
    yield ev.task(task_id)
    for step in range(EVENTS_A_TASK - 2):
        if step % 4 == 3:
            yield ev.spend(task_id, "0.01")
        else:
            yield ev.chunk(task_id, f"doc{step // 16}", "word " * 40, append=step % 16 > 0, last=step % 16 == 14)
    yield ev.status(task_id, "canceled" if task_id.endswith("0") else "completed")


def workload(name, tasks):
    start = datetime.now(UTC) - timedelta(minutes=10)
    number = 0
    for first in range(0, tasks, TASKS_AT_ONCE):
        lives = [life(f"{name}-{n}") for n in range(first, min(first + TASKS_AT_ONCE, tasks))]
        for step in zip(*lives, strict=True):
            for event in step:
                number += 1
                yield event | {"id": str(number), "time": ev.stamp(start + timedelta(microseconds=100 * number))}


def over_socket(server, token, events, size):
    batches = [json.dumps({"batch": at, "events": events[at : at + size]}) for at in range(0, len(events), size)]
    accepted = 0
    with server.socket(token) as socket:
        started = time.perf_counter()
        for number in range(len(batches) + IN_FLIGHT):
            if number >= IN_FLIGHT:
                accepted += json.loads(socket.recv())["accepted"]
            if number < len(batches):
                socket.send(batches[number])
        seconds = time.perf_counter() - started
    assert accepted == len(events)
    return f"{accepted / seconds:,.0f} events/s"


def pushed(server, token, events):
    seconds = []
    for event in events:
        started = time.perf_counter()
        assert server.post("/api/v1/events", token=token, json=event).json()["accepted"] == 1
        seconds.append(time.perf_counter() - started)
    return spread(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=2000, help=f"of {EVENTS_A_TASK} events each")
    tasks = parser.parse_args().tasks
    few = max(tasks // 50, 1)
    for database in databases():
        heading(f"Ingest on {database}, {tasks * EVENTS_A_TASK:,} events")
        with running_server(database) as server:
            token = server.add_agent("worker")
            server.stop()
            started = time.perf_counter()
            server.start().http.get("/readyz").raise_for_status()
            figure("Warm start, until ready", f"{time.perf_counter() - started:.2f} s, {megabytes(server):.0f} MB")
            figure("WebSocket, batches of 500", over_socket(server, token, list(workload("a", tasks)), 500))
            figure("WebSocket, batches of 1", over_socket(server, token, list(workload("b", few)), 1))
            figure("HTTP, one event at a time", pushed(server, token, workload("c", max(few // 4, 1))))
            figure("Peak memory of the server", f"{megabytes(server, peak=True):.0f} MB")


if __name__ == "__main__":
    main()

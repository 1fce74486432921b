"""Rebuild and retention over long tasks: how long do pushes wait meanwhile?"""

import itertools
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

from bench.harness import DATABASES, SQLITE, Row, agent_token, count, ms, pour
from tests.faults.books import query
from tests.support import events as ev

TASKS, CHUNKS = 200, 3_000
SENDERS = 4
ERASED = "task WHERE erased_at IS NOT NULL"
_APART = 0.05  # seconds between one sender's pushes
_TIMEOUT = 300  # seconds
_numbers = itertools.count()


def long_tasks(size):
    for name in (f"long{number}" for number in range(size)):
        yield ev.task(name, at=0)
        for n in range(CHUNKS):
            yield ev.chunk(name, "a", f"{name} {n} ", append=n > 0, last=n == CHUNKS - 1, at=1 + n / 1000)
        yield ev.status(name, "completed", at=10)


def push_while(server, going_on):
    """As an A2A server does: one event to a POST, and no second try. Returns each wait and status."""
    headers, answers, deadline = {"Authorization": f"Bearer {agent_token(server)}"}, [], time.monotonic() + _TIMEOUT
    name = f"pushed{next(_numbers)}"
    with httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False) as client:
        while not answers or (going_on() and time.monotonic() < deadline):
            began = time.perf_counter()
            answer = client.post("/api/v1/events", json=ev.chunk(name, "a", "word ", append=bool(answers)))
            answers.append((time.perf_counter() - began, answer.status_code))
            time.sleep(_APART)
    return answers


def pushes_while(server, measure, going_on):
    pushed = "event WHERE kind = 'Chunk' AND task_id IN (SELECT id FROM task WHERE a2a_id LIKE 'pushed%')"
    before, began = count(server, pushed), time.perf_counter()
    with ThreadPoolExecutor() as threads:
        senders = [threads.submit(push_while, server, going_on) for _ in range(SENDERS)]
    seconds, answers = time.perf_counter() - began, [answer for sender in senders for answer in sender.result()]
    longest, refused = max(wait for wait, _ in answers), sum(status != 200 for _, status in answers)
    assert count(server, pushed) - before == len(answers) - refused
    result = f"{ms(longest)} at most; {refused} of {len(answers):,} refused, in {seconds:.0f} s"
    return Row(measure, "no sender waits 0.5 s, and none is refused", result, longest < 0.5 and not refused)


def beside_command(server, measure, *command):
    push_while(server, lambda: False)  # A server's first request loads its routes, whatever else goes on.
    with server.popen(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            row = pushes_while(server, measure, lambda: process.poll() is None)
            assert process.poll() == 0, f"{command} failed, or took too long"
        finally:
            process.kill()
    return row


def by_commands(run, database, size):
    shape = f"of {size} tasks of {CHUNKS:,} chunks, {database}"
    with run.install(database) as server:
        pour(server, long_tasks(size))
        [(newest,)] = query(server, "SELECT MAX(id) FROM piece")
        yield beside_command(server, f"Pushes during `rebuild` {shape}", "rebuild")
        assert not count(server, f"piece WHERE id <= {newest}")
        yield beside_command(server, f"Pushes during `retain` {shape}", "retain", "--days", 0)
        assert count(server, ERASED) == size


def by_the_server(run, size):
    """Its own job shares the interpreter with the senders' requests. It first runs as the server starts."""
    with run.install(TASKWAKE_RETENTION_DAYS=1) as server:
        pour(server, long_tasks(size))
    with closing(sqlite3.connect(server.folder / "taskwake.sqlite3")) as database, database:
        database.execute("UPDATE event SET received_at = at")
    with server:
        push_while(server, lambda: False)
        measure = f"Pushes during the server's own retention of {size} such tasks, {SQLITE}"
        row = pushes_while(server, measure, lambda: count(server, ERASED) < size)
        assert count(server, ERASED) == size
    return row


def measure(run):
    few = max(run.size(TASKS // 10), 3)
    for database in DATABASES:
        yield from by_commands(run, database, few)
    yield by_the_server(run, few)
    if not run.quick:  # PostgreSQL locks only the tasks that are being worked on, so their number matters less.
        yield from by_commands(run, SQLITE, TASKS)

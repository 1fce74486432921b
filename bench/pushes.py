"""Push notifications, one event to a POST, beside a Daphne that only answers."""

import asyncio
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec

from bench import load
from bench.harness import DATABASES, agent_token, count, derived
from bench.ingest import against
from tests.support.waiting import wait_for

PUSHES = 5_000
CONNECTIONS = 16


def requests(size, token, seed):
    """As an SDK sends them, with no id and no time."""
    head = f"POST /api/v1/events HTTP/1.1\r\nHost: localhost\r\nX-A2A-Notification-Token: {token}\r\n".encode()
    head += b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    events = ({key: event[key] for key in event.keys() - {"id", "time"}} for event in load.events(size, seed=seed))
    return [head % len(body) + body for body in map(msgspec.json.encode, events)]


async def push(port, waiting):
    """On bare sockets, since a client library would cost more than the floor does."""

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in waiting:
            writer.write(request)
            answer = await reader.readuntil(b"\r\n0\r\n\r\n")
            assert answer.startswith(b"HTTP/1.1 200") and b'"accepted": 1' in answer, answer
        writer.close()

    async with asyncio.timeout(120):
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))


def rate(port, token, size, seed, settle=lambda: None):
    waiting, began = requests(size, token, seed), time.perf_counter()
    asyncio.run(push(port, iter(waiting)))
    seconds = time.perf_counter() - began
    settle()  # Deriving runs meanwhile. Its last pause is no cost of a push, but must not fall into the next round.
    return len(waiting) / seconds


@contextmanager
def bare_daphne():
    """Yields its port."""
    command = [sys.executable, "-m", "daphne", "-b", "127.0.0.1", "-p", "0", "--access-log", "/dev/null"]
    with (
        NamedTemporaryFile() as log,
        subprocess.Popen([*command, "bench.daphne_floor:application"], stdout=log, stderr=log) as process,
    ):
        try:
            found = wait_for(lambda: re.search(r"TCP address \S+:(\d+)\n", Path(log.name).read_text()), "Daphne")
            yield int(found[1])
        finally:
            process.kill()


def measure(run):
    with bare_daphne() as port:
        for database in DATABASES:
            with run.install(database) as server:
                token, settle = agent_token(server), partial(derived, server)
                rate(port, token, 200, "warming")
                rate(server.port, token, 200, "warming", settle)
                for size in (run.size(PUSHES) // 10, run.size(PUSHES)):
                    before = count(server, "event")
                    floor, ours = rate(port, token, size, size), rate(server.port, token, size, size, settle)
                    assert count(server, "event") - before == size - size % load.EVENTS_A_TASK
                    measured = f"{size:,} pushes over {CONNECTIONS} connections, on {database}"
                    yield against(measured, 0.33, ours, "a Daphne that only answers", floor)

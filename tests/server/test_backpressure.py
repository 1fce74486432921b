"""A sender that is faster than the database is slowed down, not buffered."""

import asyncio
import json
import sqlite3
import threading
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest
from websockets.exceptions import ConnectionClosed

from tasks.ingest import backpressure
from tasks.ingest.backpressure import Capacity
from tests.support import events as ev
from tests.support.waiting import wait_for

BATCHES = 300  # of 200 kB: far more than the capacity and the kernel's buffers hold


@contextmanager
def writes_blocked(server):
    if url := server.env.get("TASKWAKE_DATABASE_URL"):
        with psycopg.connect(url) as database:
            database.execute("LOCK TABLE event IN EXCLUSIVE MODE")
            yield
    else:
        with closing(sqlite3.connect(server.folder / "taskwake.sqlite3", timeout=30)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield


def gauge(server, name):
    return next(float(line.split()[1]) for line in server.get("/metrics").text.splitlines() if line.startswith(name))


def in_flight(server):
    return gauge(server, "taskwake_ingest_in_flight_bytes")


def test_nothing_is_answered_or_piled_up_while_the_database_is_blocked(server):
    sent = []

    def send():
        for number in range(BATCHES):
            batch = {"batch": number, "events": [ev.spend("t", "1", agent="worker")], "padding": "x" * 200_000}
            socket.send(json.dumps(batch))
            sent.append(number)

    with server.socket(max_queue=None, compression=None) as socket:
        sender = threading.Thread(target=send)
        with writes_blocked(server):
            sender.start()
            wait_for(lambda: in_flight(server) > 2_000_000, "the capacity to fill")
            with pytest.raises(TimeoutError):
                socket.recv(2)
            assert in_flight(server) < 2_500_000
            assert len(sent) < BATCHES
        assert [json.loads(socket.recv(60))["batch"] for _ in range(BATCHES)] == list(range(BATCHES))
        sender.join()
    assert server.task("worker", "t")["spend"][0]["total"] == str(BATCHES)
    assert in_flight(server) == 0


def test_a_peer_that_never_reads_is_dropped(server):
    """Each answer is some 400 kB, and the client's library stops reading after the first two."""
    batch = json.dumps({"events": [{}] * 5000})
    with server.socket(max_queue=1, close_timeout=0, ping_interval=None) as socket:
        wait_for(lambda: gauge(server, "taskwake_ingest_sockets") == 1)
        with suppress(ConnectionClosed):
            for _ in range(100):
                socket.send(batch)
        wait_for(lambda: gauge(server, "taskwake_ingest_sockets") == 0, "the socket to be dropped")
    assert gauge(server, 'taskwake_ingest_events_total{result="rejected"}') < 100 * 5000


async def test_a_sender_that_stops_waiting_keeps_no_capacity():
    capacity = Capacity()
    first = await capacity.reserve(10**8)
    early, late, patient = (asyncio.create_task(capacity.reserve(5000)) for _ in range(3))
    await asyncio.sleep(0)
    early.cancel()
    first.release()
    late.cancel()  # just after it was admitted
    await asyncio.wait([early, late, patient])
    assert capacity.used == patient.result().size == 5000


async def test_large_messages_hold_up_only_one_another():
    first = await backpressure.reserve(2**24)
    large, small = (asyncio.create_task(backpressure.reserve(size)) for size in (2**24, 5000))
    (await asyncio.wait_for(small, 30)).release()
    assert not large.done() and backpressure.used() == 2**24
    first.release()
    (await large).release()
    assert backpressure.used() == 0

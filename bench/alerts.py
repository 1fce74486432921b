"""A burst of new warnings at one agent: how many alerts does it raise, and does another agent's still come?"""

import json
import queue
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.harness import DATABASES, Row, count, derived
from tests.support import events as ev
from tests.support.waiting import wait_for

SOURCES = 250
WAITING = "warning WHERE open AND NOT alerted"


@contextmanager
def webhook(server):
    """Yields a queue of what the server's alerts say."""
    received = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        destination = {"name": "Pager", "webhook": True, "url": f"http://127.0.0.1:{receiver.server_port}/"}
        server.post("/api/v1/alert-destinations", json=destination).raise_for_status()
        try:
            yield received
        finally:
            receiver.shutdown()


def read_and_canceled(names):
    for name in names:
        yield from (ev.chunk(name, "a"), ev.consumed(f"{name}-reader", name, "a"), ev.status(name, "canceled"))


def chat(sources):
    """Each turn references the one before, and every other one is canceled."""
    for n in range(2 * sources):
        at = datetime.now(UTC)
        yield ev.task(f"turn{n}", references=[f"turn{n - 1}"] * (n > 0), at=at)
        yield from (ev.chunk(f"turn{n}", "a", append=append, at=at) for append in (False, True))
        yield ev.status(f"turn{n}", "completed" if n % 2 else "canceled", at=at)


def raised(server, agent):
    return len(server.get(f"/api/v1/alerts?agent={agent}&limit=500").raise_for_status().json()["alerts"])


def until_alerted(server, received, agent):
    began = time.perf_counter()
    server.send(*read_and_canceled([f"{agent}-task"]), agent=agent)
    while received.get(timeout=max(began + 60 - time.perf_counter(), 0))["agent"] != agent:
        pass
    return time.perf_counter() - began


def rows(server, size, label):
    for agent in ("busy", "calm", "chat"):
        server.add_agent(agent)
    with webhook(server) as received:
        names = [f"t{n}" for n in range(size)]
        server.send(*read_and_canceled(names), agent="busy")
        derived(server)
        wait_for(lambda: not count(server, WAITING), "the burst's alerts", timeout=60)
        server.send(*(ev.consumed(f"{name}-later", name, "a") for name in names), agent="busy")
        seconds = until_alerted(server, received, "calm")
    assert count(server, "warning") == 2 * size + 1
    yield Row(f"Another agent's alert beside {label}", "within 5 s", f"{seconds:.1f} s", seconds < 5)
    alerts = raised(server, "busy")
    yield Row(f"Alerts for {label}", "one digest", f"{alerts}", alerts == 1)

    waiting = count(server, WAITING)
    server.run("ingest", "-", "--agent", "chat", input="\n".join(map(json.dumps, chat(size))))
    derived(server)
    assert count(server, "(SELECT DISTINCT source_id FROM warning WHERE open) AS sources") == 2 * size + 1
    wait_for(lambda: count(server, WAITING) <= waiting, "the scan of the chat", timeout=60)
    alerts = raised(server, "chat")
    yield Row(f"Alerts for an imported chat of {label}", "none", f"{alerts}", alerts == 0)


def measure(run):
    for database in DATABASES:
        for size in (max(run.size(SOURCES // 10), 6), run.size(SOURCES)):
            with run.install(database) as server:
                yield from rows(server, size, f"{size} sources with new warnings, {database}")

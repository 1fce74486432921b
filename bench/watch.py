"""The server's memory while it watches many live tasks of a real agent by URL."""

import time
from concurrent.futures import ThreadPoolExecutor

from bench.harness import Row, count, megabytes
from tests.peers.peer import start
from tests.support.waiting import wait_for


def measure(run):
    tasks = run.size(1000)
    with start("js1") as peer, run.install() as server:
        with ThreadPoolExecutor(8) as clients:
            list(clients.map(lambda _: peer.send(hold=2, wait=False), range(tasks)))
        server.add_agent("worker", "--url", peer.url, "--watch")
        wait_for(lambda: len(peer.calls("subscribe")) >= tasks, "the subscriptions", timeout=240, interval=1)
        time.sleep(5)
        assert count(server, "task WHERE ended_at IS NULL") == tasks
        peak = megabytes(server, peak=True)
    yield Row(f"Peak memory, watching {tasks:,} live tasks", "within 300 MB", f"{peak:.0f} MB", peak <= 300)

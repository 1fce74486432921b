"""Many live tasks of a real agent, watched by URL and then canceled all at once."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import databases, figure, heading, megabytes, running_server, spread
from tests.peers.peer import start
from tests.support.waiting import wait_for

STATUS = """
from tasks.store.watching import watch_status
status = watch_status("worker")
print(status.streams if status else 0)
"""
CANCEL_ALL = """
import time
from tasks.models.log import TaskRow
from tasks.store.outbox import request_cancels
pks, started = list(TaskRow.objects.values_list("pk", flat=True)), time.perf_counter()
request_cancels(pks, "operator", "benchmark")
print(time.perf_counter() - started)
"""


def inside(server, code):
    return float(server.run("shell", "-v0", "-c", code).stdout)


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def until_seen(server, peer):
    task_id, started = peer.send(hold=0, wait=False), time.perf_counter()
    wait_for(lambda: server.task("worker", task_id), interval=0.05)
    return time.perf_counter() - started


def measure(server, peer, tasks, seconds):
    server.token()
    with ThreadPoolExecutor(8) as clients:
        list(clients.map(lambda _: peer.send(hold=2, wait=False), range(tasks)))
    server.add_agent("worker", "--url", peer.url, "--watch")
    started = time.perf_counter()
    wait_for(lambda: len(peer.calls("subscribe")) >= tasks, "the subscriptions", timeout=600, interval=1)
    figure("All found, fetched and subscribed to in", f"{time.perf_counter() - started:.0f} s")
    figure("Memory of the server then", f"{megabytes(server):.0f} MB")
    figure("A new task appears", spread([until_seen(server, peer) for _ in range(10)]))
    used = cpu_seconds(server)
    time.sleep(seconds)
    figure(f"Processor use over {seconds} quiet seconds", f"{(cpu_seconds(server) - used) / seconds:.0%} of a core")
    figure("Streams open", f"{inside(server, STATUS):,.0f}")
    figure("Peak memory of the server, watching", f"{megabytes(server, peak=True):.0f} MB")

    figure("A cancel of each is stored in", f"{inside(server, CANCEL_ALL):.2f} s")
    started = time.perf_counter()

    def live():
        return server.get("/api/v1/tasks", params={"state": "working", "limit": 1}).json()["tasks"]

    wait_for(lambda: not live(), "the ends", timeout=600, interval=0.5)
    figure("All are seen to be canceled after", f"{time.perf_counter() - started:.0f} s")
    figure("CancelTask calls that the agent got", f"{len(peer.calls('cancel')):,}")
    figure("Peak memory of the server, canceling", f"{megabytes(server, peak=True):.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=45, help="how long to go on watching")
    parser.add_argument("--agent", choices=["js1", "py1"], default="js1")
    parser.add_argument("--database", choices=databases(), default="sqlite")
    options = parser.parse_args()
    heading(f"Watching {options.tasks:,} live tasks of {options.agent} on {options.database}")
    with start(options.agent) as peer, running_server(options.database) as server:
        measure(server, peer, options.tasks, options.seconds)


if __name__ == "__main__":
    main()

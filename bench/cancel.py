"""The cancel of a task with 100,000 dependents: how soon its page warns of them all, and whether ingest goes on."""

import itertools
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

from websockets.sync.client import connect

from bench import load
from bench.harness import DATABASES, Row, agent_token, count, live_socket, ms, page_seconds, pour
from bench.lineage import pages, pages_of, register
from tests.support import events as ev

DIRECT = 100


def graph(size):
    """All but the first few rest on two earlier tasks, which makes diamonds. Some rest on their own reader too."""
    rng = random.Random(0)
    references = {n: [f"t{m}" for m in rng.sample(range(n), 2)] if n >= DIRECT else ["source"] for n in range(size)}
    for n in range(DIRECT, size, 100):
        references[int(references[n][0][1:])].append(f"t{n}")
    yield from (ev.task("source", at=0), ev.chunk("source", "a", at=1))
    yield from (ev.task(f"t{n}", "completed", references=names, at=2) for n, names in references.items())


def longest_wait(server, batches, going_on):
    waits = []
    with server.socket(agent_token(server), compression=None) as socket:
        for batch in itertools.takewhile(lambda _: not waits or going_on(), batches):
            began = time.perf_counter()
            socket.send(batch)
            assert json.loads(socket.recv(120))["accepted"] == load.BATCH
            waits.append(time.perf_counter() - began)
            time.sleep(0.1)
    return max(waits)


def until_warned(server, page, size):
    began = time.perf_counter()
    server.send(ev.cancel_request("source", at=10), ev.status("source", "canceled", at=11))
    shown = []
    while True:
        frame = page.recv(began + 90 - time.perf_counter())
        if "tasks may rest on" in frame:
            shown.append(time.perf_counter() - began)
        if f"{size:,} tasks may rest on" in frame:
            return shown[0], shown[-1]
        page.send("shown")


def confirmation(server, size, database):
    address = pages_of("source")["confirmation"]
    opens = sorted(page_seconds(server, address, "Dependents put at risk") for _ in range(3))[1]
    counted = page_seconds(server, f"{address}&dependents=only", f'<span class="count">{size:,}</span>')
    name = f"Its confirmation, {database}"
    return Row(name, "opens in under 1 s", f"{ms(opens)}, and the exact count {ms(counted)} later", opens < 1)


def measure(run):
    for size, database in itertools.product((run.size(10_000), run.size(100_000)), DATABASES):
        with run.install(database) as server:
            register(server)
            pour(server, graph(size))
            shown = {name: address for name, address in pages_of("source").items() if name != "confirmation"}
            yield pages(server, f"Pages of a task with {size:,} dependents, {database}", shown)
            yield confirmation(server, size, database)
            watching = live_socket(server, "task-summary", agent="worker", task="source")
            with connect(**watching) as page, ThreadPoolExecutor() as threads:
                page.recv(60)
                page.send("shown")
                warned = threads.submit(until_warned, server, page, size)
                wait = longest_wait(server, load.batches(100_000), lambda warned=warned: not warned.done())
            first, last = warned.result()
            assert count(server, "warning") == size
        name = f"Its cancel, with diamonds and cycles, {database}"
        yield Row(name, "all on screen in under 3 s", f"the first in {first:.1f} s, all in {last:.1f} s", last < 3)
        yield Row(f"Ingest meanwhile, {database}", "no batch waits 1 s", f"{ms(wait)} at most", wait < 1)

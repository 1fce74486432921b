"""From sending an event to its arrival at 10 or 100 open pages, under load; and other pages' times meanwhile."""

import asyncio
import itertools
import json
import re
import time

from websockets.asyncio.client import connect

from bench import load
from bench.harness import (
    DATABASES,
    POSTGRESQL,
    SQLITE,
    Row,
    agent_token,
    cpu_seconds,
    derived,
    live_socket,
    ms,
    p95,
    page_seconds,
    pour,
)
from tests.support import events as ev
from tests.support.server import Server
from tests.support.services import Redis

VIEWERS = 100
RATE = 3000
SECONDS = 10
PROBES = [f"probe{n}" for n in range(4)]  # Half the viewers have these tasks' pages open, and half the overview.
PAGES = ("/", "/tasks/worker/probe0", "/tasks?q=translate", "/review", "/spend")
_BATCHES_A_ROUND = 7


async def view(page, sent, delays):
    """Each round adds one euro to the probed tasks, so a page's largest amount in euros is the round it shows."""
    seen = 0
    async for frame in page:
        shown = max(map(int, re.findall(r">(\d+)\.00 EUR<", frame)), default=seen)
        delays += [time.monotonic() - at for at in sent[seen:shown]]
        seen = max(seen, shown)
        await page.send("shown")


async def stream(server, batches, sent):
    """Returns the rate at which the batches were answered."""
    address, headers = f"ws://127.0.0.1:{server.port}/ws/v1/events", {"Authorization": f"Bearer {agent_token(server)}"}
    rounds = range(0, len(batches), _BATCHES_A_ROUND)
    async with connect(address, additional_headers=headers, proxy=None, compression=None) as ingest:

        async def answers():
            return sum([json.loads(await ingest.recv())["accepted"] for _ in range(len(batches) + len(rounds))])

        answered, began = asyncio.create_task(answers()), time.monotonic()
        for number, batch in enumerate(batches):
            await asyncio.sleep((due := began + number * load.BATCH / RATE) - time.monotonic())
            await ingest.send(batch)
            if number in rounds:
                sent.append(due)  # Not now: time spent waiting to send counts too.
                await ingest.send(*load.batched(ev.spend(probe, "1", currency="EUR") for probe in PROBES))
        return await answered / (time.monotonic() - began)


def browse(server, going_on):
    seconds = []
    for address in itertools.takewhile(lambda _: going_on(seconds), itertools.cycle(PAGES)):
        seconds.append(page_seconds(server, address))
        time.sleep(0.05)
    return p95(seconds)


async def under_load(server, ingest, batches, count):
    wanted = [live_socket(server, "task-summary", agent="worker", task=probe) for probe in PROBES]
    wanted += [live_socket(server, "overview")] * len(PROBES)
    pages = [await connect(**wanted[n % len(wanted)]) for n in range(count)]
    sent, delays = [], []
    viewers = [asyncio.create_task(view(page, sent, delays)) for page in pages]
    streaming = asyncio.create_task(stream(ingest, batches, sent))
    async with asyncio.timeout(120):
        busy = await asyncio.to_thread(browse, server, lambda taken: len(taken) < 2 or not streaming.done())
        rate = await streaming
        while len(delays) < len(sent) * len(pages):
            await asyncio.sleep(0.05)
    for viewer in viewers:
        viewer.cancel()
    await asyncio.gather(*(page.close() for page in pages))
    return rate, p95(delays), busy


def trial(run, name, web, ingest, viewers=VIEWERS, seconds=SECONDS):
    pour(ingest, load.events(2000, mixed=True, seed="before"))
    batches = list(load.batches(RATE * (3 if run.quick else seconds)))
    pour(ingest, map(ev.task, PROBES))  # They are the newest, so they stay on the overview.
    browse(web, lambda taken: len(taken) < len(PAGES))
    began, before = time.monotonic(), sum(map(cpu_seconds, {web, ingest}))
    rate, delay, busy = asyncio.run(under_load(web, ingest, batches, viewers))
    cores = (sum(map(cpu_seconds, {web, ingest})) - before) / (time.monotonic() - began)
    derived(ingest)
    idle = browse(web, lambda taken: len(taken) < 8 * len(PAGES))
    yield Row(
        f"Event to screen, p95, at {RATE:,} events/s with {viewers} viewers, {name}",
        "under 250 ms",
        f"{ms(delay)} at {rate:,.0f} events/s, with the server using {cores:.1f} cores",
        delay < 0.25 and rate > 0.95 * RATE,
    )
    result = f"{busy / idle:.1f}: {ms(busy)} against {ms(idle)}"
    yield Row(f"Page p95 under that load, {viewers} viewers, {name}", "at most 3 times idle", result, busy <= 3 * idle)


def measure(run):
    with run.install() as server:
        yield from trial(run, SQLITE, server, server, VIEWERS // 10, SECONDS // 2)
    for database in DATABASES:
        with run.install(database) as server:
            yield from trial(run, database, server, server)
    if POSTGRESQL in DATABASES and Redis.binary():
        with Redis() as redis:
            shared = run.install(POSTGRESQL, TASKWAKE_REDIS_URL=redis.url)
            with (
                Server(shared.folder, "--role", "web", **shared.env) as web,
                Server(shared.folder, "--role", "ingest", "--role", "jobs", **shared.env) as ingest,
            ):
                yield from trial(run, f"{POSTGRESQL}, with pages in a process of their own", web, ingest)

"""From sending an event to its arrival in each of many open pages' sockets, while agents stream."""

import argparse
import asyncio
import json
import random
import re
import time
from urllib.parse import urlencode

from websockets.asyncio.client import connect

from bench.harness import databases, figure, heading, megabytes, running_server, spread
from tests.support import events as ev

STREAMING = 200  # tasks
BATCHES_A_SECOND = 20
PROBED = 4  # tasks whose pages are open; half the viewers are on those, and half on the overview


def socket(server, path):
    headers = {"Authorization": f"Bearer {server.token()}"}
    return connect(f"ws://127.0.0.1:{server.port}{path}", additional_headers=headers, proxy=None, open_timeout=120)


async def view(page, sent, delays):
    """Each round adds one euro to the probed tasks, so a page's largest amount in euros is the round it shows."""
    seen = 0
    async for frame in page:
        shown = max(map(int, re.findall(r">(\d+)\.00 EUR<", frame)), default=seen)
        delays += [time.monotonic() - at for at in sent[seen:shown]]
        seen = max(seen, shown)
        await page.send("shown")


async def stream(server, rate, seconds, sent):
    chance, began = random.Random(1), time.monotonic()
    async with socket(server, "/ws/v1/events") as ingest:

        async def answers():
            return sum([json.loads(await ingest.recv())["accepted"] for _ in range(seconds * BATCHES_A_SECOND)])

        answered = asyncio.create_task(answers())
        for number in range(seconds * BATCHES_A_SECOND):
            await asyncio.sleep(began + number / BATCHES_A_SECOND - time.monotonic())
            ids = [f"t{chance.randrange(STREAMING)}" for _ in range(rate // BATCHES_A_SECOND)]
            events = [ev.chunk(id, "a", append=True) if n % 5 else ev.spend(id, "0.01") for n, id in enumerate(ids)]
            if number % 5 == 0:
                events += [ev.spend(f"probe{n}", "1", currency="EUR") for n in range(PROBED)]
                sent.append(time.monotonic())
            await ingest.send(json.dumps({"batch": number, "events": [{"agent": "worker"} | e for e in events]}))
        return await answered / (time.monotonic() - began)


async def measure(server, options):
    tasks = [{"view": "task-summary", "params": f"agent=worker&task=probe{n}"} for n in range(PROBED)]
    wanted = [{"view": "overview"} if n % 2 else tasks[n // 2 % PROBED] for n in range(options.viewers)]
    pages = [await socket(server, f"/ws/live?{urlencode(query)}") for query in wanted]
    sent, delays = [], []
    viewers = [asyncio.create_task(view(page, sent, delays)) for page in pages]
    rate = await stream(server, options.rate, options.seconds, sent)
    async with asyncio.timeout(120):
        while len(delays) < len(sent) * len(pages):
            await asyncio.sleep(0.05)
    await asyncio.gather(*(page.close() for page in pages), *viewers)
    return rate, delays


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("viewers", 100), ("rate", 3000), ("seconds", 15)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--database", choices=databases())
    options, _ = parser.parse_known_args()
    heading(f"Event to {options.viewers} viewers' sockets")
    for database in [options.database] if options.database else databases():
        with running_server(database) as server:
            server.send(*(ev.task(f"t{n}") for n in range(STREAMING)))
            server.send(*(ev.task(f"probe{n}") for n in range(PROBED)))
            rate, delays = asyncio.run(measure(server, options))
            figure(f"On {database}, at {rate:,.0f} events/s", f"{spread(delays)}, {megabytes(server, True):.0f} MB")


if __name__ == "__main__":
    main()

"""From sending an event to its task's open page, while other pages that are slow to draw are open too."""

import asyncio
import time

from websockets.asyncio.client import connect

from bench import load
from bench.harness import Row, agent_token, count, live_socket, ms, p95, pour
from bench.viewers import view
from tests.support import events as ev

ROUNDS = 40
PAUSE = 0.25


async def redrawn(page):
    async for _ in page:
        await page.send("shown")


async def delays_beside(server, probe, turns):
    """The lineage pages of `turns` are opened as the first event is sent, and each round gives them a change."""
    address, headers = f"ws://127.0.0.1:{server.port}/ws/v1/events", {"Authorization": f"Bearer {agent_token(server)}"}
    sent, delays = [], []
    async with asyncio.timeout(90), connect(address, additional_headers=headers, proxy=None) as ingest:
        page = await connect(**live_socket(server, "task-summary", agent="worker", task=probe))
        await page.recv()
        await page.send("shown")
        wanted = [live_socket(server, "lineage", agent="worker", task=turn, depth="all") for turn in turns]
        slow = [await connect(**each, max_size=None) for each in wanted]

        async def watch(other):
            assert '"state":"live"' in await other.recv()
            await other.send("shown")
            return asyncio.create_task(redrawn(other))

        viewer, drawn = asyncio.create_task(view(page, sent, delays)), asyncio.gather(*map(watch, slow))
        while len(sent) < ROUNDS or not drawn.done():
            sent.append(time.monotonic())
            await ingest.send(*load.batched([ev.spend(task, "1", currency="EUR") for task in (probe, *turns)]))
            await ingest.recv()
            await asyncio.sleep(PAUSE)
        while len(delays) < len(sent):
            await asyncio.sleep(0.05)
        for task in (viewer, *await drawn):
            task.cancel()
        await asyncio.gather(*(each.close() for each in (page, *slow)))
    return delays


def measure(run):
    for size in (run.size(1000) // 10, run.size(1000)):
        turns = [f"turn-{n}" for n in range(size)]
        with run.install() as server:
            for start in range(0, size, 20):  # A whole batch of the late turns would be too large a message.
                some = range(start, min(start + 20, size))
                pour(server, [ev.task(turns[n], "completed", references=turns[:n], at=n) for n in some])
            assert count(server, "edge WHERE target_id IS NOT NULL") == size * (size - 1) // 2
            pour(server, [ev.task("probe")])
            delays = asyncio.run(delays_beside(server, "probe", [turns[-1], turns[size // 2]]))
            yield Row(
                f"Event to screen beside two lineage pages of {size:,} turns that each reference all before",
                "p95 under 250 ms",
                f"p95 {ms(p95(delays))}, slowest {ms(max(delays))}",
                p95(delays) < 0.25,
            )

"""Agents whose cancels leave something behind."""

import asyncio
import threading
import time
from functools import partial

from a2a.helpers import get_data_parts
from a2a.server.agent_execution import RequestContext
from a2a.server.events import EventQueue

from tasks.demo import calls
from tasks.demo.texts import BOOKINGS
from tasks.demo.worker import Job, Worker


class Indexer(Worker):
    """Ignores cancels: it has no checkpoint, so it finishes anyway."""

    async def work(self, job: Job) -> None:
        for shard in range(1, 21):
            await job.wait(5)
            self.pay("0.03")
            await job.write("index.log", f"Shard {shard} of 20 indexed.\n", last=shard == 20)


class Researcher(Worker):
    """Says "canceled" at once, while paid calls in its threads run on."""

    async def work(self, job: Job) -> None:
        for source in range(1, 13):
            await job.write("notes.md", f"- Read source {source} of 12.\n", last=source == 12)
            for seconds in (8, 16):
                threading.Thread(target=self._search, args=(job.id, job.seconds(seconds)), daemon=True).start()
            await job.wait(8)
        await job.wait(9)

    def _search(self, task_id: str, seconds: float) -> None:
        time.sleep(seconds)
        with self.reporter.task(task_id):
            self.pay("0.09")

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """The SDK now stops the coroutine, though not its threads, and stores "canceled" without an event."""


class Orchestrator(Worker):
    """Delegates to the researcher and the indexer, and does not pass a cancel on to them."""

    async def work(self, job: Job) -> None:
        self.pay("0.05")
        await job.write("plan.md", "1. Research the market.\n2. Index the sources.\n", last=True)
        # The reporter sees these calls, and reports each as a delegation.
        delegates = {
            "researcher": await calls.start(self.peers["researcher"], "Research the market for the report", "research"),
            "indexer": await calls.start(self.peers["indexer"], "Index the sources of the report", "indexing"),
        }
        for agent, task in delegates.items():
            while not calls.has_ended(await calls.until(self.peers[agent], task.id, lambda _: True)):
                await job.wait(3)
                job.checkpoint()
        self.pay("0.15")
        await job.write("report.md", "The market is growing, and the sources are indexed.", last=True)


class Booking(Worker):
    """Books a trip step by step. A cancel undoes no booking; a compensation message undoes one."""

    async def work(self, job: Job) -> None:
        for data in get_data_parts(job.message.parts):
            if isinstance(data, dict) and "compensate" in data:
                return await self._undo(job, data["compensate"])
        # A resume is the same trip, so its keys make the bookings that were already made no-ops.
        trip = job.context_id[:8]
        for number, (kind, description) in enumerate(BOOKINGS, 1):
            self.pay("0.04")
            await self.reporter.effect_async(
                kind, partial(self._call_supplier, job), key=f"{kind}-{trip}", description=f"{description} (simulated)"
            )
            await job.write("itinerary.txt", f"{description}.\n", last=number == len(BOOKINGS))
            for _ in range(0 if number == len(BOOKINGS) else 1 if number == 1 else 25):
                job.checkpoint()
                await job.wait(2)

    async def _undo(self, job: Job, effect: dict[str, str]) -> None:
        key = effect.get("key")
        description = f"Undid: {effect.get('description') or effect.get('kind')}"
        await self.reporter.effect_async(
            "undo",
            partial(self._call_supplier, job),
            key=f"undo-{key or job.id}",
            compensates=key,
            description=description,
        )
        await job.write("receipt.txt", description, last=True)

    async def _call_supplier(self, job: Job) -> None:
        await asyncio.sleep(max(0.3, job.seconds(2)))

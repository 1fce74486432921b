"""What the example agents share: a task's life, its simulated work, and how a cancel reaches it."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from a2a.client import Client
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Message
from google.protobuf.json_format import MessageToDict
from taskwake_reporter import Reporter


class Stopped(Exception):
    """The work reached a checkpoint, or aborted a model call, after a cancel."""


class Job:
    def __init__(self, context: RequestContext, queue: EventQueue, pace: float) -> None:
        assert context.message and context.task_id and context.context_id
        self.id, self.context_id = context.task_id, context.context_id
        self.message: Message = context.message
        self.metadata: dict[str, Any] = context.metadata | MessageToDict(self.message.metadata)
        self.speed: float = self.metadata.get("demoSpeed", 1)
        self.updater = TaskUpdater(queue, self.id, self.context_id)
        self.cancel_arrived = asyncio.Event()
        self.finished = asyncio.Event()
        self._pace = pace
        self._written: Counter[str] = Counter()

    @property
    def cancel_requested(self) -> bool:
        return self.cancel_arrived.is_set()

    def seconds(self, at_normal_pace: float) -> float:
        return at_normal_pace / max(self._pace, self.speed)

    async def wait(self, seconds: float) -> None:
        await asyncio.sleep(self.seconds(seconds))

    def checkpoint(self) -> None:
        if self.cancel_requested:
            raise Stopped

    def follows(self, relation: str) -> dict[str, str] | None:
        """The task that this one `resumes` or `redoes`."""
        other: dict[str, str] | None = self.metadata.get("taskwake", {}).get(relation)
        return other

    async def write(self, name: str, text: str, *, last: bool) -> None:
        append = name in self._written
        self._written[name] += 1
        await self.updater.add_artifact([new_text_part(text)], name, name, append=append, last_chunk=last)
        if self.metadata.get("demoPauseAt") == [len(self._written), self._written[name]]:
            await self.cancel_arrived.wait()  # On a busy machine, quick work would end before its story cancels it.


class Worker(AgentExecutor):
    """An agent whose cancel waits until its work stops."""

    def __init__(self, reporter: Reporter, peers: Mapping[str, Client], pace: float) -> None:
        self.reporter, self.peers, self._pace = reporter, peers, pace
        self._jobs: dict[str | None, Job] = {}

    async def work(self, job: Job) -> None:
        raise NotImplementedError

    def pay(self, amount: str) -> None:
        """No model is called: this is the made-up price of one call."""
        tokens = int(Decimal(amount) * 20_000)
        self.reporter.spend(amount, model="simulated", input_tokens=3 * tokens, output_tokens=tokens)

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        job = self._jobs[context.task_id] = Job(context, event_queue, self._pace)
        try:
            await event_queue.enqueue_event(new_task_from_user_message(job.message))
            await job.updater.start_work()
            await job.wait(0.2)
            await self.work(job)
            await job.updater.complete()
        except Stopped:
            await job.updater.cancel(job.updater.new_agent_message([new_text_part("Stopped at a checkpoint.")]))
        finally:
            job.finished.set()
            del self._jobs[context.task_id]

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        if job := self._jobs.get(context.task_id):
            job.cancel_arrived.set()
            await job.finished.wait()

"""All that one process is asking of one agent."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from typing import TYPE_CHECKING

from tasks.agents.answers import Listed
from tasks.agents.discovery import Discovery
from tasks.agents.failures import CallFailed
from tasks.agents.follower import Follower
from tasks.agents.stopping import stop
from tasks.clock import now
from tasks.models.outbox import Watch
from tasks.queries.tracking import MOST_TASKS, PollReason
from tasks.services.tracking import PollResult

if TYPE_CHECKING:
    from tasks.agents.client import Client

log = logging.getLogger(__name__)

_CALLS_AT_ONCE = 8
_AFTER_A_FAULT_SECONDS = 5
_LARGEST_ENTRY = 4096  # of ListTasks, that is kept until the task itself is fetched


class AgentWatch:
    def __init__(self, client: "Client") -> None:
        self.client = client
        self.followers: dict[str, Follower] = {}
        self.looks: dict[str, PollResult] = {}  # yet to be stored
        # Two queues, so that a new task or an operator's question does not wait behind routine polls.
        self.urgent, self.routine = asyncio.Semaphore(_CALLS_AT_ONCE), asyncio.Semaphore(_CALLS_AT_ONCE)
        self._discovery = Discovery(self)
        self._running: set[asyncio.Task[None]] = set()
        if client.agent.watch:
            self._start(self._until_done(self._discovery.keep_up))
            self._start(self._until_done(self._discovery.sweep))

    def update(self, wants: Mapping[str, PollReason]) -> None:
        for task_id in wants.keys() - self.followers.keys():
            self._add(task_id, urgent=False)
        for task_id, follower in self.followers.items():
            follower.update(wants.get(task_id))

    def found(self, listed: Listed, urgent: bool) -> Follower | None:
        if follower := self.followers.get(listed.id):
            follower.status_changed()
        elif len(self.followers) < MOST_TASKS:
            follower = self._add(listed.id, urgent)
        if follower:
            follower.listed = listed.raw if len(listed.raw) <= _LARGEST_ENTRY else None
        return follower

    async def streams_safely(self) -> bool:
        """Subscribing to an agent on the 0.3 Python SDK doubles chunks in that agent's own store."""
        try:
            connection = await self.client.connect()
        except CallFailed:
            return False
        safe = not connection.interface.legacy or self.client.agent.subscribe_legacy
        return safe and connection.card.capabilities.streaming

    def status(self) -> Watch:
        streams = sum(follower.stream is not None for follower in self.followers.values())
        problem, tasks = self._discovery.problem, len(self.followers)
        if tasks >= MOST_TASKS:
            problem = f"The agent has more than the limit of {MOST_TASKS:,} live tasks. The rest wait. {problem}"
        return Watch(agent_id=self.client.agent.pk, checked_at=now(), problem=problem, tasks=tasks, streams=streams)

    async def close(self) -> None:
        await stop([*self._running, *filter(None, (follower.stream for follower in self.followers.values()))])
        await self.client.close()

    def _add(self, task_id: str, urgent: bool) -> Follower:
        async def follow() -> None:
            try:
                await follower.run()
            except Exception:
                await self._pause_after_a_fault()  # If the task is still wanted, it then gets a new follower.
            finally:
                del self.followers[task_id]

        follower = self.followers[task_id] = Follower(self, task_id, urgent)
        self._start(follow())
        return follower

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _until_done(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        while True:
            try:
                return await work()
            except Exception:
                await self._pause_after_a_fault()

    async def _pause_after_a_fault(self) -> None:
        log.exception("Watching failed and will go on", extra={"agent": self.client.agent.name})
        await asyncio.sleep(_AFTER_A_FAULT_SECONDS)

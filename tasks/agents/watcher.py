"""The job that asks agents about their tasks. A lease gives each agent to one process."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from django.db import Error as DatabaseError

from tasks.agents import jobs
from tasks.agents.discovery import Discovery
from tasks.agents.follower import Follower, FollowerGroup
from tasks.agents.responses import Listed
from tasks.clock import now
from tasks.db import leases, wakeup
from tasks.db.threads import in_thread
from tasks.models.agents import Agent
from tasks.models.outbox import Watch
from tasks.queries.tracking import MOST_TASKS, PollReason, callable_agents, to_poll
from tasks.services import tracking

if TYPE_CHECKING:
    from tasks.agents.client import Client

log = logging.getLogger(__name__)

_AFTER_A_FAULT_SECONDS = 5
_LARGEST_ENTRY = 4096  # of ListTasks, that is kept until the task itself is fetched
_CHECK_SECONDS = 0.7
_PAUSE_SECONDS = 0.1
_STATUS_SECONDS = 10


async def run() -> None:
    job = _Job()
    try:
        with tracking.wakeup.listen() as woken:
            while True:
                await job.refresh()
                await asyncio.sleep(_PAUSE_SECONDS)
                await wakeup.wait(woken, _CHECK_SECONDS)
    finally:
        await job.close()


class _Job:
    """Keeps one `AgentWatcher` for each agent whose lease this process holds."""

    def __init__(self) -> None:
        self._owner = leases.new_owner()
        self._watchers: dict[int, AgentWatcher] = {}
        self._wanted: set[str] = set()
        self._held: set[str] = set()
        self._renewed = 0.0
        self._reported: dict[int, tuple[object, float]] = {}

    async def refresh(self) -> None:
        await self._save_results()
        agents = await in_thread(callable_agents)
        if not agents and not self._wanted:
            return
        new_client = await jobs.client_class()  # Also before there is work, so that a first cancel need not wait.
        await in_thread(tracking.forget_ended)
        reasons = await in_thread(to_poll, agents)
        busy = {pk for pk, watcher in self._watchers.items() if watcher.followers}
        mine = await self._lease([agent for agent in agents if agent.watch or agent.pk in reasons or agent.pk in busy])
        for pk, watcher in list(self._watchers.items()):
            if pk not in mine or _settings(mine[pk]) != _settings(watcher.client.agent):
                await self._watchers.pop(pk).close()
        for pk, agent in mine.items():
            if pk not in self._watchers:
                self._watchers[pk] = AgentWatcher(new_client(agent))
            self._watchers[pk].update(reasons.get(pk, {}))

    async def close(self) -> None:
        await asyncio.gather(*(watcher.close() for watcher in self._watchers.values()))
        if self._held:
            with suppress(DatabaseError):  # Then they lapse.
                await in_thread(leases.release, self._owner)

    async def _lease(self, agents: list[Agent]) -> dict[int, Agent]:
        names = {f"watch:{agent.pk}": agent for agent in agents}
        if names.keys() != self._wanted or (names and time.monotonic() - self._renewed > leases.RENEW_SECONDS):
            self._renewed = time.monotonic()
            self._held, self._wanted = await in_thread(leases.hold, set(names), self._owner), set(names)
        return {agent.pk: agent for name, agent in names.items() if name in self._held}

    async def _save_results(self) -> None:
        polls: list[tracking.PollResult] = []
        statuses = []
        for watcher in self._watchers.values():
            polls += watcher.group.unsaved_polls.values()
            watcher.group.unsaved_polls.clear()
            if watcher.client.agent.watch and self._needs_saving(status := watcher.status()):
                statuses.append(status)
        if polls or statuses:
            await in_thread(tracking.save_polls, polls, statuses)

    def _needs_saving(self, status: Watch) -> bool:
        summary = (status.problem, status.tasks, status.streams)
        last, at = self._reported.get(status.agent_id, (None, 0.0))
        if summary == last and time.monotonic() - at < _STATUS_SECONDS:
            return False
        self._reported[status.agent_id] = (summary, time.monotonic())
        return True


class AgentWatcher:
    """Runs the discovery of one agent's tasks, and a follower for each task that is to be polled."""

    def __init__(self, client: "Client") -> None:
        self.client, self.group = client, FollowerGroup(client)
        self.followers = self.group.followers
        self._discovery = Discovery(self.group, self.found)
        self._running: set[asyncio.Task[None]] = set()
        if client.agent.watch:
            self._start(self._restart_on_error(self._discovery.keep_up))
            self._start(self._restart_on_error(self._discovery.sweep))

    def update(self, reasons: Mapping[str, PollReason]) -> None:
        for task_id in reasons.keys() - self.followers.keys():
            self._add(task_id, urgent=False)
        for task_id, follower in self.followers.items():
            follower.update(reasons.get(task_id))

    def found(self, listed: Listed, urgent: bool) -> Follower | None:
        if follower := self.followers.get(listed.id):
            follower.status_changed()
        elif len(self.followers) < MOST_TASKS:
            follower = self._add(listed.id, urgent)
        if follower:
            follower.listed = listed.raw if len(listed.raw) <= _LARGEST_ENTRY else None
        return follower

    def status(self) -> Watch:
        streams = sum(follower.stream is not None for follower in self.followers.values())
        problem, tasks = self._discovery.problem, len(self.followers)
        if tasks >= MOST_TASKS:
            problem = f"The agent has more than the limit of {MOST_TASKS:,} live tasks. The rest wait. {problem}"
        return Watch(agent_id=self.client.agent.pk, checked_at=now(), problem=problem, tasks=tasks, streams=streams)

    async def close(self) -> None:
        await jobs.stop([*self._running, *filter(None, (follower.stream for follower in self.followers.values()))])
        await self.client.close()

    def _add(self, task_id: str, urgent: bool) -> Follower:
        async def follow() -> None:
            try:
                await follower.run()
            except Exception:
                await self._log_and_pause()  # If the task is still wanted, it then gets a new follower.
            finally:
                del self.followers[task_id]

        follower = self.followers[task_id] = Follower(self.group, task_id, urgent)
        self._start(follow())
        return follower

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _restart_on_error(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        while True:
            try:
                return await work()
            except Exception:
                await self._log_and_pause()

    async def _log_and_pause(self) -> None:
        log.exception("Watching failed and will go on", extra={"agent": self.client.agent.name})
        await asyncio.sleep(_AFTER_A_FAULT_SECONDS)


def _settings(agent: Agent) -> tuple[object, ...]:
    return *jobs.client_key(agent), agent.watch, agent.subscribe_legacy, agent.stall_limit

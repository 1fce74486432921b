"""The job that asks agents about their tasks. A lease gives each agent to one process."""

import asyncio
import time
from contextlib import suppress

from django.db import Error as DatabaseError

from tasks.agents import sdk
from tasks.agents.watch import AgentWatch
from tasks.db import leases, wakeup
from tasks.db.threads import in_thread
from tasks.models.agents import Agent
from tasks.models.outbox import Watch
from tasks.queries.tracking import callable_agents, to_poll
from tasks.services import tracking

_LOOK_SECONDS = 0.7
_BREATH_SECONDS = 0.1
_STATUS_SECONDS = 10


async def run() -> None:
    watcher = _Watcher()
    try:
        with tracking.wakeup.listen() as woken:
            while True:
                await watcher.take_stock()
                await asyncio.sleep(_BREATH_SECONDS)
                await wakeup.wait(woken, _LOOK_SECONDS)
    finally:
        await watcher.close()


class _Watcher:
    def __init__(self) -> None:
        self._owner = leases.new_owner()
        self._watches: dict[int, AgentWatch] = {}
        self._sought: set[str] = set()
        self._held: set[str] = set()
        self._renewed = 0.0
        self._reported: dict[int, tuple[object, float]] = {}

    async def take_stock(self) -> None:
        await self._store_notes()
        agents = await in_thread(callable_agents)
        if not agents and not self._sought:
            return
        new_client = await sdk.client_class()  # Also before there is work, so that a first cancel need not wait.
        await in_thread(tracking.forget_ended)
        wants = await in_thread(to_poll, agents)
        busy = {pk for pk, watch in self._watches.items() if watch.followers}
        mine = await self._lease([agent for agent in agents if agent.watch or agent.pk in wants or agent.pk in busy])
        for pk, watch in list(self._watches.items()):
            if pk not in mine or _settings(mine[pk]) != _settings(watch.client.agent):
                await self._watches.pop(pk).close()
        for pk, agent in mine.items():
            if pk not in self._watches:
                self._watches[pk] = AgentWatch(new_client(agent))
            self._watches[pk].update(wants.get(pk, {}))

    async def close(self) -> None:
        await asyncio.gather(*(watch.close() for watch in self._watches.values()))
        if self._held:
            with suppress(DatabaseError):  # Then they lapse.
                await in_thread(leases.release, self._owner)

    async def _lease(self, agents: list[Agent]) -> dict[int, Agent]:
        names = {f"watch:{agent.pk}": agent for agent in agents}
        if names.keys() != self._sought or (names and time.monotonic() - self._renewed > leases.RENEW_SECONDS):
            self._renewed = time.monotonic()
            self._held, self._sought = await in_thread(leases.hold, set(names), self._owner), set(names)
        return {agent.pk: agent for name, agent in names.items() if name in self._held}

    async def _store_notes(self) -> None:
        looks: list[tracking.PollResult] = []
        statuses = []
        for watch in self._watches.values():
            looks += watch.looks.values()
            watch.looks.clear()
            if watch.client.agent.watch and self._is_news(status := watch.status()):
                statuses.append(status)
        if looks or statuses:
            await in_thread(tracking.save_polls, looks, statuses)

    def _is_news(self, status: Watch) -> bool:
        gist = (status.problem, status.tasks, status.streams)
        last, at = self._reported.get(status.agent_id, (None, 0.0))
        if gist == last and time.monotonic() - at < _STATUS_SECONDS:
            return False
        self._reported[status.agent_id] = (gist, time.monotonic())
        return True


def _settings(agent: Agent) -> tuple[object, ...]:
    return *sdk.address(agent), agent.watch, agent.subscribe_legacy

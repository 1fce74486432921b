"""The job that finds out whether a cancel would reach an agent, before anyone needs one.

It asks when an agent's reporter connects, and again until the agent answers. The client notes each result.
"""

import asyncio
import uuid
from contextlib import suppress

from tasks.agents import jobs
from tasks.agents.failures import CallFailed
from tasks.clock import now
from tasks.db.threads import in_thread
from tasks.models.agents import Agent
from tasks.queries.agents import Health, health_of
from tasks.queries.tracking import callable_agents
from tasks.rules.units import SECOND, Time

_CHECK_SECONDS = 2
_CALL_SECONDS = 5
_LONGEST_PAUSE = 60 * SECOND
_AT_ONCE = 16


async def run() -> None:
    tried: dict[int, Time] = {}  # A call that times out leaves no note, and must not be repeated at once.
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        agents = await in_thread(callable_agents)
        notes = await in_thread(health_of, agents) if agents else {}
        due = [agent for agent in agents if is_due(agent, notes[agent.pk], tried.get(agent.pk, 0), now())]
        due = sorted(due, key=lambda agent: tried.get(agent.pk, 0))[:_AT_ONCE]
        pauses = await asyncio.gather(*map(_probe, due))
        tried |= {agent.pk: now() + int(pause * SECOND) for agent, pause in zip(due, pauses, strict=True)}


def is_due(agent: Agent, notes: Health, tried: Time, at: Time) -> bool:
    contact, greeted = notes.contact, notes.greeting.at if notes.greeting else 0
    if contact and not contact.problem and contact.at >= greeted:
        return False
    if not greeted and not (contact and agent.watch):
        return False
    # A reporter connects before its agent listens, so the first tries come close together.
    return at - max(tried, contact.at if contact else 0) >= min((at - greeted) // 10, _LONGEST_PAUSE)


async def _probe(agent: Agent) -> float:
    """Asks for a task that does not exist, which takes the same address and credentials as a cancel.

    Returns the seconds for which the agent asked to be left alone.
    """
    client = (await jobs.client_class())(agent)
    try:
        with suppress(CallFailed):
            await client.get_task(str(uuid.uuid4()), _CALL_SECONDS)
    finally:
        await client.close()
    return client.pause.left

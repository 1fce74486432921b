"""Subscribes to one task, and records what its stream sends."""

import asyncio
import sys
from contextlib import aclosing, suppress
from functools import cache
from typing import TYPE_CHECKING

import msgspec
from django.conf import settings

from tasks.agents import recording
from tasks.agents.failures import CallFailed, NoAnswer, TooLarge
from tasks.clock import now
from tasks.eventlog import health
from tasks.eventlog.record import Batch
from tasks.models.agents import Agent
from tasks.rate import rates
from tasks.rules.events import STREAM, TERMINAL
from tasks.wire.events import read_event

if sys.platform != "win32":
    import resource

if TYPE_CHECKING:
    from tasks.agents.client import Client

_MOST_STREAMS = 2_000


@cache
def most_streams() -> int:
    """For this process. Each stream takes a file descriptor, and half of those are left for serving."""
    if sys.platform == "win32":
        return 200
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * _MOST_STREAMS if hard == resource.RLIM_INFINITY else min(2 * _MOST_STREAMS, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except (ValueError, OSError):
            return soft // 2
    return wanted // 2


async def is_safe(client: "Client") -> bool:
    """Subscribing to an agent on the 0.3 Python SDK doubles chunks in that agent's own store."""
    try:
        connection = await client.connect()
    except CallFailed:
        return False
    return connection.card.capabilities.streaming and (not connection.interface.legacy or client.agent.subscribe_legacy)


async def read_stream(client: "Client", task_id: str) -> None:
    """Returns when the stream is over. If it began and reported no end, the log says that it closed."""
    agent, began, sender = client.agent, False, f"stream:{client.agent.pk}"
    try:
        async with aclosing(client.subscribe(task_id)) as arrivals:
            async for answers in arrivals:
                received, events = now(), []
                for answer in answers:
                    with suppress(NoAnswer):  # The agent's health shows it.
                        events.append(await recording.read(agent, answer, STREAM, task_id))
                if events:
                    began = True
                    await recording.record(Batch(events, received))
                if recording.state_in(events) in TERMINAL:
                    return
                if len(events) < len(answers):
                    break  # It has a hole now, which only a snapshot can fill.
                rates.spend(sender, len(answers))
                await asyncio.sleep(rates.wait(sender))
    except TooLarge as failure:
        health.refused(agent.name, failure)
    except CallFailed:
        pass  # The GetTask that follows tells more.
    if began:
        await record_closed(agent, task_id)


async def record_closed(agent: Agent, task_id: str) -> None:
    raw = msgspec.json.encode({"streamClosed": {"taskId": task_id}})
    await recording.record(Batch([read_event(raw, source=STREAM, agent=agent.name, limits=settings.LIMITS)]))

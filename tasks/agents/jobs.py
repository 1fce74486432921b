"""What the code that calls agents shares: loading the client late, and stopping calls that are under way."""

import asyncio
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from tasks.models.agents import Agent

if TYPE_CHECKING:
    from tasks.agents.client import Client

_CANCEL_AGAIN_SECONDS = 0.5


@cache
def _load() -> type["Client"]:
    # The A2A SDK is slow to import and large, so it is loaded only once there is an agent to call.
    from tasks.agents.client import Client
    from tasks.agents.http import tls

    tls()
    return Client


async def client_class() -> type["Client"]:
    return _load() if _load.cache_info().currsize else await asyncio.to_thread(_load)


def client_key(agent: Agent) -> tuple[object, ...]:
    """All that a client depends on. When it changes, a new client is needed."""
    return agent.pk, agent.name, agent.url, agent.grpc_address, agent.credentials


async def stop(tasks: Iterable[asyncio.Task[None]]) -> None:
    """Cancel coroutines and wait for them.

    A library may swallow a cancellation that meets a timeout of its own, so it is repeated until it works.
    """
    running = set(tasks)
    while running:
        for task in running:
            task.cancel()
        _, running = await asyncio.wait(running, timeout=_CANCEL_AGAIN_SECONDS)

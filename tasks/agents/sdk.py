"""The A2A SDK is slow to import and large, so it is loaded off the event loop, once there is an agent to call."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING

from tasks.models.agents import Agent

if TYPE_CHECKING:
    from tasks.agents.client import Client


@cache
def _load() -> type["Client"]:
    from tasks.agents.client import Client
    from tasks.agents.http import tls

    tls()
    return Client


async def client_class() -> type["Client"]:
    return _load() if _load.cache_info().currsize else await asyncio.to_thread(_load)


def address(agent: Agent) -> tuple[object, ...]:
    """All that a client depends on. When it changes, a new client is needed."""
    return agent.pk, agent.name, agent.url, agent.grpc_address, agent.credentials

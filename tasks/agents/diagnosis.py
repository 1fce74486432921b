"""“Test connection”: what works, what does not, and what to do. It changes nothing at the agent."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from tasks.agents import jobs
from tasks.agents.failures import CallFailed, Crashed, Denied, ErrorResponse, NotFound, Unsupported, quoted
from tasks.models.agents import Agent

if TYPE_CHECKING:
    from tasks.agents.client import Client, Connection

_SECONDS = 18
_CALL_SECONDS = 5
_BINDINGS = {"JSONRPC": "JSON-RPC", "HTTP+JSON": "REST", "GRPC": "gRPC"}
_OTHER_WAYS = "Follow tasks by id, have clients register the push URL, or add the reporter to the agent."


class Finding(NamedTuple):
    topic: str
    works: bool | None  # None: a limit, or not tried
    text: str
    remedy: str = ""


def test_connection(agent: Agent) -> list[Finding]:
    if not agent.url:
        remedy = "Enter the URL at which the agent's card is found."
        return [
            Finding(
                "Agent card", False, "No URL is registered, so the agent cannot be watched or asked to cancel.", remedy
            )
        ]
    with ThreadPoolExecutor(1) as thread:  # The caller's thread may have an event loop of its own.
        return thread.submit(asyncio.run, _examine(agent)).result()


async def _examine(agent: Agent) -> list[Finding]:
    client = (await jobs.client_class())(agent)
    findings: list[Finding] = []
    try:
        async with asyncio.timeout(_SECONDS):
            async for finding in _findings(client):
                findings.append(finding)
    except TimeoutError:
        findings.append(Finding("Speed", False, f"The test did not finish in {_SECONDS} s.", CallFailed.remedy))
    finally:
        await client.close()
    return findings


async def _findings(client: "Client") -> AsyncIterator[Finding]:
    try:
        connection = await client.connect()
    except CallFailed as failure:
        yield _failed("Sign-in" if isinstance(failure, Denied) else "Agent card", failure)
        return
    yield _card(connection)
    if extensions := connection.interface.extensions:
        text = f"The card requires {quoted(', '.join(extensions))}. Every call names that, but adds no data for it."
        yield Finding("Extensions", None, text)
    reading = await _reading(client)
    yield reading
    if reading.works is False:
        return
    yield await _listing(client)
    yield _streaming(connection, client.agent)
    if connection.card.capabilities.push_notifications:
        yield Finding("Push", None, "The card offers push notifications. Not tried: each task's client sets them up.")
    else:
        yield Finding("Push", None, "The card does not offer push notifications.")
    yield Finding("Cancel", None, "Not tried, since it would stop a task. It uses the same address and credentials.")
    if client.exposes_credentials:
        yield Finding("Encryption", None, "The credentials travel unencrypted.", "Serve the agent over HTTPS.")


def _card(connection: "Connection") -> Finding:
    interface = connection.interface
    speaks = f"A2A {'0.3' if interface.legacy else '1.0'} over {_BINDINGS[interface.binding]}"
    text = f"{quoted(connection.card.name)} speaks {speaks}, and is called at {interface.url}."
    if interface.url != interface.advertised:
        text += f" The card says {quoted(interface.advertised)}, which is taken for its inner address."
    return Finding("Agent card", True, text)


async def _reading(client: "Client") -> Finding:
    try:
        await client.get_task(str(uuid.uuid4()), _CALL_SECONDS)
    except NotFound:
        pass  # The right answer for a task that does not exist.
    except CallFailed as failure:
        if type(failure) in (ErrorResponse, Crashed):
            return Finding("GetTask", None, f"Asked for a task that does not exist. {failure}", failure.remedy)
        return _failed("Sign-in" if isinstance(failure, Denied) else "GetTask", failure)
    how = "with the stored credentials" if client.agent.credentials else "without credentials"
    return Finding("GetTask", True, f"The agent answers {how}.")


async def _listing(client: "Client") -> Finding:
    try:
        page = await client.list_tasks(1, seconds=_CALL_SECONDS)
    except Unsupported as failure:
        return Finding("Finding tasks", None, str(failure), _OTHER_WAYS)
    except CallFailed as failure:
        return Finding("Finding tasks", False, str(failure), _OTHER_WAYS)
    if not page.tasks and page.next:
        return Finding("Finding tasks", True, "ListTasks works. Its first page is empty, and more pages follow.")
    if not page.tasks:
        remedy = "If it has tasks, it may show each only to the client that started it: use that client's credentials."
        return Finding("Finding tasks", True, "ListTasks works, and lists no tasks.", remedy)
    count = f"{page.total:,} task{'s' * (page.total != 1)}" if page.total else "tasks"
    remedy = "" if client.agent.watch else "Turn on watching to see them here."
    return Finding("Finding tasks", True, f"ListTasks works, and lists {count}.", remedy)


def _streaming(connection: "Connection", agent: Agent) -> Finding:
    polled = "Tasks are polled, so it is not known whether a canceled task's artifacts are whole."
    if not connection.card.capabilities.streaming:
        return Finding("Streaming", None, f"The card does not offer streaming. {polled}", "Add the reporter.")
    if connection.interface.legacy and not agent.subscribe_legacy:
        text = f"Subscribing to a 0.3 agent can double chunks in its own store. {polled}"
        return Finding("Streaming", None, text, "Add the reporter, or allow subscribing if the agent is not on Python.")
    return Finding(
        "Streaming", None, "The card offers streaming, which watching uses. Not tried: it needs a live task."
    )


def _failed(topic: str, failure: CallFailed) -> Finding:
    return Finding(topic, False, str(failure), failure.remedy)

"""An orchestrator that calls a real agent which reports nothing itself."""

import asyncio
import sys
from contextlib import aclosing

import httpx
import pytest
from a2a import plugins
from a2a.client import ClientCallContext, ClientConfig, ClientFactory
from a2a.types import AgentCard, CancelTaskRequest, GetTaskRequest, SendMessageRequest, SubscribeToTaskRequest

from tests.reporter.programs import AGENTS, running
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def remote():
    with running([sys.executable, AGENTS / "python_1.py"]) as program:
        yield program


@pytest.fixture
async def connect(remote):
    before = plugins.get_global()

    def client(reporter, streaming=True):
        reporter.install()
        interface = {"url": remote.url, "protocol_binding": "JSONRPC", "protocol_version": "1.0"}
        card = AgentCard(name="Remote Agent", supported_interfaces=[interface], capabilities={"streaming": True})
        return ClientFactory(ClientConfig(streaming=streaming, httpx_client=http)).create(card)

    async with httpx.AsyncClient(timeout=45, trust_env=False) as http:
        yield client
    plugins.set_global(before)


@pytest.fixture
def orchestrator(new_reporter):
    return new_reporter(agent="planner", peers={"Remote Agent": "remote"})


@pytest.fixture
def patience(monkeypatch):
    """A reply waits for the stream's own end, however slow the machine is."""
    monkeypatch.setattr("taskwake_reporter.client.STREAM_GRACE", 45)


def request(text, **fields):
    return SendMessageRequest(message={"message_id": "m", "role": "ROLE_USER", "parts": [{"text": text}], **fields})


async def first_chunk(stream):
    async for event in stream:
        if event.HasField("artifact_update"):
            return event.artifact_update.task_id


async def test_the_dashboard_learns_the_task_its_references_and_its_cancel(connect, new_reporter, server, patience):
    token = server.token("ingest", "planner", "remote")
    reporter = new_reporter(server.url, token, agent="planner", peers={"Remote Agent": "remote"})
    client = connect(reporter)
    with reporter.task("plan"):
        stream = client.send_message(request("hold", reference_task_ids=["earlier"]))
        task_id = await first_chunk(stream)
    cancel = CancelTaskRequest(id=task_id)
    await client.cancel_task(cancel)
    assert cancel == CancelTaskRequest(id=task_id)
    [_ async for _ in stream]
    assert reporter.flush(45)
    task = server.task("remote", task_id)
    assert (task["state"], task["cancel"]["outcome"]) == ("canceled", "honored")
    assert task["cancel"]["requestedAt"]
    assert task["references"] == [{"agent": None, "taskId": "earlier"}]
    assert [artifact["bytes"] for artifact in task["artifacts"]] == [len("one two")]
    assert server.task("planner", "plan")["references"] == [{"agent": "remote", "taskId": task_id}]


async def test_a_stream_that_is_left_early_is_closed_not_ended(connect, orchestrator, receiver):
    async with aclosing(connect(orchestrator).send_message(request("hold"))) as stream:
        task_id = await first_chunk(stream)
    assert orchestrator.flush(45)
    assert receiver.bodies("streamClosed") == [{"taskId": task_id}]
    assert {(event["agent"], event["source"]) for event in receiver.stored} == {("remote", "client")}


async def test_two_streams_under_one_context_report_each_chunk_once(connect, orchestrator, receiver, patience):
    client, context = connect(orchestrator), ClientCallContext()
    first = client.send_message(request("hold"), context=context)
    task_id = await first_chunk(first)
    second = client.subscribe(SubscribeToTaskRequest(id=task_id), context=context)
    await anext(second)
    await client.cancel_task(CancelTaskRequest(id=task_id), context=context)
    for stream in (first, second):
        assert [event async for event in stream]
    assert orchestrator.flush(45)
    assert [chunk["artifact"]["parts"] for chunk in receiver.bodies("artifactUpdate")] == [
        [{"text": "one "}],
        [{"text": "two"}],
    ]
    assert receiver.bodies("streamClosed") == []


async def test_an_unchanged_poll_is_not_reported_again(connect, orchestrator, receiver):
    client = connect(orchestrator, streaming=False)
    [answer] = [answer async for answer in client.send_message(request("ask"))]
    for _ in range(3):
        await client.get_task(GetTaskRequest(id=answer.task.id))
    assert orchestrator.flush(45)
    assert len(receiver.bodies("task")) == 1


async def test_without_peers_only_the_delegation_is_reported_and_by_the_last_installed(connect, new_reporter, receiver):
    earlier, reporter = new_reporter(agent="earlier"), new_reporter(agent="planner")
    earlier.install()
    with reporter.task("plan"), earlier.task("other"):
        [answer] = [answer async for answer in connect(reporter, streaming=False).send_message(request("ask"))]
    assert reporter.flush(45) and earlier.flush(45)
    assert [event["agent"] for event in receiver.stored] == ["planner"]
    assert receiver.bodies("delegated") == [{"taskId": "plan", "to": {"taskId": answer.task.id}}]


@pytest.mark.parametrize("read_on", [True, False])
async def test_an_end_that_the_stream_never_brings_is_taken_from_the_reply(connect, orchestrator, receiver, read_on):
    client = connect(orchestrator)
    async with aclosing(client.send_message(request("silent"))) as stream:
        await client.cancel_task(CancelTaskRequest(id=await first_chunk(stream)))
        if read_on:
            assert [event async for event in stream] == []
        await asyncio.to_thread(wait_for, lambda: len(receiver.bodies("task")) == 2)
    assert orchestrator.flush(45)
    assert receiver.stored[-1]["task"]["status"]["state"] == "TASK_STATE_CANCELED"

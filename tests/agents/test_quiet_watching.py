"""Watching asks an idle agent seldom, and stays out of its traces."""

import asyncio
import re
from types import SimpleNamespace

import pytest

from tasks.agents import discovery, jobs, probing
from tasks.agents.client import Client
from tasks.agents.follower import FollowerGroup
from tasks.eventlog import health
from tasks.models.agents import Agent
from tasks.queries.agents import health_of
from tasks.wire.greeting import read_greeting
from tests.agents.scripted import CARD, Raw, error, task
from tests.agents.steps import make_known, register
from tests.peers.peer import start
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("quiet_for", "reported", "seconds"), [(0, False, 1), (50, False, 5), (9999, False, 15), (9999, True, 60)]
)
def test_the_pause_between_rounds(quiet_for, reported, seconds):
    assert discovery.round_interval(quiet_for, reported) == seconds


@pytest.mark.django_db(transaction=True)
def test_only_news_that_no_reporter_brought_makes_the_rounds_quick_again(scripted, monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(discovery, "time", SimpleNamespace(monotonic=lambda: clock.now))
    agent, found = register(scripted.url), []
    make_known("reported", source="reporter")

    async def pauses(*lists):
        client, results = Client(agent), []
        rounds = discovery.Discovery(FollowerGroup(client), lambda listed, _: found.append(listed.id))
        for ids in lists:
            clock.now += 3600
            scripted.answers["ListTasks"] = lambda _, ids=ids: {"tasks": list(map(task, ids))}
            await rounds._round()
            results.append(rounds._interval())
        await client.close()
        return results

    both = ["other", "reported"]
    assert asyncio.run(pauses([], ["reported"], ["reported"], both, both)) == [15, 60, 60, 1, 15]
    assert found == ["reported", "other"]


async def test_only_routine_calls_say_that_they_are_not_sampled(scripted):
    scripted.answers["SendMessage"] = scripted.answers["SubscribeToTask"] = lambda _: {"task": task("t")}
    client = Client(Agent(name="worker", url=scripted.url))
    await client.list_tasks(1)
    await client.get_task("t")
    assert [events async for events in client.subscribe("t")]
    await client.cancel_task("t", {}, 5)
    await client.send_message({"messageId": "m"}, 5)
    await client.close()

    sent = {request.name: request.headers["traceparent"] for request in scripted.requests}
    assert sent.pop("CancelTask") is sent.pop("SendMessage") is None
    assert set(sent) == {CARD, "ListTasks", "GetTask", "SubscribeToTask"}
    assert all(re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-00", value) for value in sent.values())


@pytest.mark.slow
@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON", "GRPC"])
async def test_a_traced_agent_records_a_cancel_and_no_poll(binding, tmp_path, monkeypatch):
    monkeypatch.setenv("CHUNKER_SPANS", str(spans := tmp_path / "spans"))
    with start("py1", binding) as peer:
        task_id = peer.send(hold=1)
        before = len(spans.read_text())
        client = Client(Agent(name="worker", url=peer.url, grpc_address=peer.grpc))
        assert (await client.list_tasks(1)).tasks
        await client.get_task(task_id)
        await client.cancel_task(task_id, {}, 30)
        await client.close()
        assert wait_for(lambda: spans.read_text()[before:].split()) == ["CancelTask"]


@pytest.mark.django_db(transaction=True)
def test_a_greeting_has_the_agent_tried_until_it_answers_and_no_longer(scripted, new_scripted, monkeypatch):
    monkeypatch.setattr(probing, "_CHECK_SECONDS", 0.01)
    agent, silent = register(scripted.url), new_scripted()
    register(silent.url, name="no reporter")
    scripted.answers["GetTask"] = lambda _: Raw([], 401)
    health.greeted("worker", read_greeting({}, "worker"))

    def contact():
        health.flush()
        return health_of([agent])[agent.pk].contact

    async def probe():
        job = asyncio.create_task(probing.run())
        try:
            await asyncio.to_thread(wait_for, lambda: (last := contact()) and "credentials" in last.problem)
            scripted.answers["GetTask"] = lambda _: error(-32001)
            await asyncio.to_thread(wait_for, lambda: not contact().problem)
        finally:
            await jobs.stop([job])

    asyncio.run(probe())
    assert not probing.is_due(agent, health_of([agent])[agent.pk], 0, 2**62)
    assert silent.requests == []

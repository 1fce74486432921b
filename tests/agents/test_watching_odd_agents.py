import asyncio
import gzip
import itertools
import json
import threading
from dataclasses import replace

import pytest

from tasks.agents import recording as agent_recording
from tasks.agents.follower import Follower
from tasks.models.log import EventRow
from tasks.services import tracking
from tests.agents.scripted import STREAM, Raw, sse, task
from tests.agents.steps import OPERATOR, folded, kinds, pk_of, register, until_state, watch_status
from tests.support import recording
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("jobs")


def chunk(text, **fields):
    return {"artifactUpdate": {"taskId": "t", "artifact": {"artifactId": "a", "parts": [{"text": text}]}, **fields}}


def follow_stream(scripted, pieces, headers=STREAM):
    scripted.card["capabilities"]["streaming"] = True
    scripted.answers["SubscribeToTask"] = lambda _: Raw(pieces, headers=headers)
    register(scripted.url)
    tracking.follow(OPERATOR, "worker", "t")


def test_an_answer_is_kept_as_it_was_sent(scripted):
    sent = '{"id":"t", "status":{"state":"TASK_STATE_CANCELLED"}, "vendor":10000000000000000001}'
    scripted.answers["GetTask"] = lambda _: Raw([f'{{"jsonrpc":"2.0","id":"x","result":{sent}}}'.encode()])
    register(scripted.url)
    tracking.follow(OPERATOR, "worker", "t")
    until_state("t", "canceled")
    assert EventRow.objects.get(task=pk_of("t")).raw == sent


def test_a_closed_stream_is_no_result_and_is_opened_again(scripted):
    follow_stream(scripted, [sse(chunk("one"))])
    wait_for(lambda: len(scripted.asked("SubscribeToTask")) >= 2)
    assert kinds("t")[:4] == ["Snapshot", "Chunk", "StreamClosed", "Snapshot"]
    assert folded("t").state == "working"


def test_a_stream_that_stays_open_and_says_nothing_is_checked(scripted):
    def pieces():
        yield sse(chunk("one"))
        scripted.answers["GetTask"] = lambda _: task("t", "CANCELED")
        scripted.hang(None)

    follow_stream(scripted, pieces())
    until_state("t", "canceled")


def test_a_stream_that_lags_behind_the_last_poll_adds_nothing_to_it(scripted, monkeypatch):
    polled, over, record = threading.Event(), threading.Event(), agent_recording.record

    async def with_a_slow_commit(batch):
        await record(batch)
        if agent_recording.state_in(batch.events) == "completed":
            polled.set()
            await asyncio.to_thread(wait_for, lambda: not Follower.open_streams)
            over.set()

    def pieces():
        yield sse(chunk("one"))
        polled.wait(45)
        yield sse(chunk("two", append=True))

    monkeypatch.setattr(agent_recording, "record", with_a_slow_commit)
    monkeypatch.setattr(agent_recording, "HOLD_SECONDS", 0)
    follow_stream(scripted, pieces())
    wait_for(lambda: folded("t") and folded("t").artifacts)
    whole = [{"artifactId": "a", "parts": [{"text": "onetwo"}]}]
    scripted.answers["GetTask"] = lambda _: task("t", "COMPLETED", artifacts=whole)
    tracking.ask_now(OPERATOR, "worker", "t")
    assert over.wait(45)
    assert recording.task("t")["artifacts"][0]["bytes"] == len("onetwo")


def test_a_compressed_stream_is_read(scripted):
    end = {"statusUpdate": {"taskId": "t", "status": {"state": "TASK_STATE_COMPLETED"}}}
    follow_stream(scripted, [gzip.compress(sse(chunk("one")) + sse(end))], STREAM | {"Content-Encoding": "gzip"})
    assert until_state("t", "completed")["artifacts"][0]["bytes"] == 3


def test_an_endless_event_costs_only_its_stream(scripted, settings):
    settings.LIMITS = replace(settings.LIMITS, bytes=100_000)
    follow_stream(scripted, itertools.chain([sse(chunk("one")), b"data: "], itertools.repeat(b"x" * 65_536, 10_000)))
    wait_for(lambda: folded("t") and "StreamClosed" in kinds("t"))
    scripted.answers["GetTask"] = lambda _: task("t", "FAILED")
    assert until_state("t", "failed")["artifacts"][0]["bytes"] == 3


def test_a_task_too_large_to_fetch_still_gets_its_state(scripted, settings):
    settings.LIMITS = replace(settings.LIMITS, bytes=100_000)
    scripted.answers["GetTask"] = lambda _: task("t", "CANCELED", metadata={"large": "x" * 200_000})
    scripted.answers["ListTasks"] = lambda _: {"tasks": [task("t", "CANCELED"), 7, {"id": "x" * 600}]}
    register(scripted.url, watch=True)
    until_state("t", "canceled")
    assert list(recording.report()) == [("worker", "t")]


def test_a_new_task_is_found_even_at_the_bottom_of_the_list(scripted):
    ids = [f"t{number}" for number in range(30)]

    def listing(request):
        start = int(request.params.get("pageToken", 0))
        end = start + request.params["pageSize"]
        tasks = [task(task_id, "COMPLETED") for task_id in ids[start:end]]
        return {"tasks": tasks, "nextPageToken": str(end) * (end < len(ids)), "totalSize": len(ids)}

    scripted.answers |= {"ListTasks": listing, "GetTask": lambda request: task(request.params["id"], "COMPLETED")}
    register(scripted.url, watch=True)
    until_state("t29", "completed")
    ids.append("undated")
    until_state("undated", "completed")


def test_trouble_is_shown_until_the_agent_is_back(scripted):
    scripted.answers["ListTasks"] = lambda _: Raw([json.dumps({"error": "no"}).encode()], 401)
    register(scripted.url, watch=True)
    wait_for(lambda: (status := watch_status()) and "credentials" in status.problem)
    scripted.answers["ListTasks"] = lambda _: {"tasks": [task("t")]}
    until_state("t", "working")
    wait_for(lambda: watch_status().problem == "")

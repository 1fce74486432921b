"""The demo's agents answer the messages that an operator's decisions send."""

import asyncio

import pytest
from a2a.helpers import get_artifact_text
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import CancelTaskRequest, GetTaskRequest, SendMessageRequest, TaskState
from google.protobuf.json_format import ParseDict
from taskwake_reporter import Reporter

from tasks.demo import calls
from tasks.demo.hosting import card_of
from tasks.demo.newsroom import Summarizer, Translator
from tasks.demo.texts import DOCUMENTS, document
from tasks.demo.troublemakers import Booking


class Agent:
    def __init__(self, worker, reporter, **peers):
        card = card_of("agent", worker, "http://127.0.0.1")
        executor = worker(reporter, peers, pace=100)
        self.handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card, plugins=reporter.plugins())

    async def send(self, *parts, wait=True, **fields):
        message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Please"}, *parts], **fields}
        request = ParseDict(
            {"message": message, "configuration": {"returnImmediately": not wait}}, SendMessageRequest()
        )
        return await asyncio.wait_for(self.handler.on_message_send(request, ServerCallContext()), 45)

    async def get_task(self, request):
        return await self.handler.on_get_task(request, ServerCallContext())


@pytest.fixture
def reporter(server, tmp_path):
    reporter = Reporter(server.url, server.token("ingest", "agent"), agent="agent", state_dir=tmp_path)
    yield reporter
    reporter.close()


async def test_a_resume_translates_only_what_is_missing_and_a_redo_waits_for_it(reporter):
    old = {"agent": "translator", "taskId": "old"}
    names = list(DOCUMENTS)
    carried = [{"text": DOCUMENTS[name], "metadata": old | {"artifactId": name, "name": name}} for name in names[:3]]
    translator = Agent(Translator, reporter)
    resumed = await translator.send(*carried, metadata={"taskwake": {"resumes": old}}, wait=False)
    summarizer = Agent(Summarizer, reporter, translator=translator)
    redone = await summarizer.send(referenceTaskIds=[resumed.id], metadata={"taskwake": {"redoes": old}})

    made = (await translator.get_task(GetTaskRequest(id=resumed.id))).artifacts
    assert {a.name: get_artifact_text(a, delimiter="") for a in made} == {
        name: document(name, resumed.context_id) for name in names[3:]
    }
    assert all(name in get_artifact_text(redone.artifacts[0]) for name in names)


async def test_a_story_cancels_its_task_at_the_same_point_however_late_it_comes(reporter):
    translator = Agent(Translator, reporter)
    paused = await translator.send(metadata={"demoPauseAt": [4, 8]}, wait=False)
    await calls.until(translator, paused.id, calls.has_written(4, 8))
    assert (await translator.send()).status.state == TaskState.TASK_STATE_COMPLETED  # Time enough to have ended.

    await translator.handler.on_cancel_task(CancelTaskRequest(id=paused.id), ServerCallContext())
    ended = await calls.until(translator, paused.id)
    assert ended.status.state == TaskState.TASK_STATE_CANCELED
    assert (len(ended.artifacts), len(ended.artifacts[-1].parts)) == (4, 10)


async def test_the_booking_agent_undoes_and_never_books_a_trip_twice(reporter, server):
    booking = Agent(Booking, reporter)
    first, again = [await booking.send(contextId="trip") for _ in range(2)]
    reporter.effect("hotel", key="hotel-1", task_id="canceled")
    reporter.flush(45)
    server.send({"statusUpdate": {"taskId": "canceled", "status": {"state": "TASK_STATE_CANCELED"}}}, agent="agent")
    assert server.task("agent", "canceled")["checks"] == ["effect_uncompensated"]

    undo = await booking.send({"data": {"compensate": {"kind": "hotel", "key": "hotel-1", "description": "A room"}}})
    assert undo.status.state == TaskState.TASK_STATE_COMPLETED
    assert reporter.flush(45)
    assert [server.task("agent", task_id)["checks"] for task_id in ("canceled", first.id, again.id)] == [[], [], []]

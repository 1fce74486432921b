"""The reporter beside the SDK's OpenTelemetry plugin, in a real handler and a real client."""

import httpx
import pytest
from a2a import plugins
from a2a.client import ClientConfig, ClientFactory
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.plugins import set_global  # By name and before `install`, as a program would.
from a2a.plugins.otel import OpenTelemetryPlugin
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, SendMessageRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from starlette.applications import Starlette


class Writer(AgentExecutor):
    async def execute(self, context, event_queue):
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.add_artifact([new_text_part("Done")])
        await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


@pytest.fixture(autouse=True)
def restored():
    before = plugins.get_global()
    yield
    set_global(before)


async def run_a_task(**options):
    interface = {"url": "http://agent/", "protocol_binding": "JSONRPC", "protocol_version": "1.0"}
    card = AgentCard(name="Writer", supported_interfaces=[interface])
    handler = DefaultRequestHandler(Writer(), InMemoryTaskStore(), card, **options)
    transport = httpx.ASGITransport(Starlette(routes=create_jsonrpc_routes(handler, "/")))
    async with httpx.AsyncClient(transport=transport) as http:
        client = ClientFactory(ClientConfig(streaming=False, httpx_client=http)).create(card)
        request = SendMessageRequest(message={"message_id": "m", "role": "ROLE_USER", "parts": [{"text": "Go"}]})
        [answer] = [answer async for answer in client.send_message(request)]
    return answer.task.id


@pytest.mark.parametrize(
    "steps", ["set install", "install set", "install add", "install add install", "install list", "list"]
)
async def test_both_work_in_any_order_and_nothing_is_reported_twice(reporter, receiver, steps):
    provider, exported = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exported))
    tracing = OpenTelemetryPlugin(provider)
    ways = {
        "install": reporter.install,
        "set": lambda: set_global(plugins.sequential(tracing)),
        "add": lambda: set_global(plugins.sequential(plugins.get_global(), tracing)),
        "list": lambda: set_global(plugins.sequential(plugins.get_global(), reporter.plugins(), tracing)),
    }
    for step in steps.split():
        ways[step]()
    with reporter.task("plan"):
        task_id = await run_a_task()

    assert reporter.flush(45)
    assert [len(receiver.bodies(kind)) for kind in ("task", "artifactUpdate", "statusUpdate")] == [1, 1, 1]
    assert receiver.bodies("delegated") == [{"taskId": "plan", "to": {"taskId": task_id}}]
    assert sorted(span.kind.name for span in exported.get_finished_spans()) == ["CLIENT", "SERVER"]


async def test_a_closed_reporter_is_not_put_back(new_reporter, receiver):
    closed = new_reporter()
    closed.install()
    closed.close()
    await run_a_task()
    assert closed.dropped == 0 and receiver.stored == []
    assert DefaultRequestHandler(Writer(), InMemoryTaskStore(), AgentCard())._plugins.plugins == ()

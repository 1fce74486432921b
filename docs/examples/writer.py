"""A small A2A agent for docs/getting-started.md. It writes a line a second, and reports a made-up cost for each."""

import asyncio
import os

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette
from taskwake_reporter import instrument

PORT = int(os.environ.get("PORT", "9000"))
LINES = 300

reporter = instrument()  # Only for `spend`: an agent that calls a real model needs no line for Taskwake.


class Writer(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        for number in range(1, LINES + 1):
            reporter.spend("0.01")
            line = new_text_part(f"Line {number}.\n")
            await task.add_artifact([line], "story", "story.txt", append=number > 1, last_chunk=number == LINES)
            await asyncio.sleep(1)
        await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await asyncio.sleep(3)  # Like most real agents, it does not stop at once.
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


address = AgentInterface(url=f"http://127.0.0.1:{PORT}/", protocol_binding="JSONRPC", protocol_version="1.0")
card = AgentCard(
    name="writer",
    description="An example agent.",
    version="1",
    supported_interfaces=[address],
    capabilities={"streaming": True},
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[AgentSkill(id="write", name="Write", description="Writes a long story.", tags=["example"])],
)
handler = DefaultRequestHandler(Writer(), InMemoryTaskStore(), card)
uvicorn.run(Starlette(routes=create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/")), port=PORT)

"""The agent of python_1.py on a2a-sdk 0.3."""

import asyncio
import socket
import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, TextPart
from a2a.utils import new_agent_text_message
from taskwake_reporter import Reporter, instrument

setup = sys.argv[1:]
reporter = instrument() if "automatic" in setup else Reporter()


class Agent(AgentExecutor):
    async def execute(self, context, queue):
        request = context.get_user_input()
        if request == "just answer":
            reporter.spend("0.01")
            return await queue.enqueue_event(new_agent_text_message("answer"))
        updater = TaskUpdater(queue, context.task_id, context.context_id)
        if context.current_task:
            return await updater.complete()
        await updater.submit()  # 0.3 needs no Task event, so nothing here carries the request.
        await updater.start_work()
        await updater.add_artifact([Part(TextPart(text="one "))], "doc")
        await asyncio.to_thread(reporter.spend, "0.20")
        if request == "ask":
            return await updater.requires_input(final=True)
        if request == "crash":
            raise RuntimeError("crash")
        await asyncio.Event().wait()

    async def cancel(self, context, queue):
        updater = TaskUpdater(queue, context.task_id, context.context_id)
        reporter.spend("0.05")
        await updater.add_artifact([Part(TextPart(text="two"))], "doc", append=True)
        await updater.cancel()


if "install" in setup:
    reporter.install()
handler = DefaultRequestHandler(Agent(), InMemoryTaskStore())
if "wrap" in setup:
    reporter.wrap(handler)
texts = dict.fromkeys(["name", "description", "url", "version"], "test")
card = AgentCard(**texts, capabilities={}, skills=[], default_input_modes=[], default_output_modes=[])
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
app = A2AStarletteApplication(card, handler).build()
uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)).run([listener])

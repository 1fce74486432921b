"""An agent on a2a-sdk 1.x. It writes a chunk, pays, and does as its request says."""

import asyncio
import socket
import sys

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, LegacyRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard
from starlette.applications import Starlette
from taskwake_reporter import Reporter, instrument

setup = sys.argv[1:]
reporter = instrument() if "automatic" in setup else Reporter()
requests = {}


class Agent(AgentExecutor):
    async def execute(self, context, queue):
        request = requests[context.task_id] = context.get_user_input()
        if request == "just answer":
            reporter.spend("0.01")
            return await queue.enqueue_event(new_text_message("answer"))
        updater = TaskUpdater(queue, context.task_id, context.context_id)
        if context.current_task:
            return await updater.complete()
        await queue.enqueue_event(new_task_from_user_message(context.message))
        await updater.start_work()
        await updater.add_artifact([new_text_part("one ")], "doc")
        await asyncio.to_thread(reporter.spend, "0.20")
        if request == "ask":
            return await updater.requires_input()
        if request == "crash":
            raise RuntimeError("crash")
        await asyncio.Event().wait()

    async def cancel(self, context, queue):
        if requests[context.task_id] == "hold":
            updater = TaskUpdater(queue, context.task_id, context.context_id)
            reporter.spend("0.05")
            await updater.add_artifact([new_text_part("two")], "doc", append=True)
            await updater.cancel()


def build():
    kind = LegacyRequestHandler if "legacy" in setup else DefaultRequestHandler
    return kind(Agent(), InMemoryTaskStore(), AgentCard(capabilities={"streaming": True}))


if "install" in setup:
    reporter.install()
handler = reporter.wrap(build()) if "wrap" in setup else build()

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
app = Starlette(routes=create_jsonrpc_routes(handler, "/"))
uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)).run([listener])

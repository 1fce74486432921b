"""An agent on any a2a-sdk that knows nothing of Taskwake. It does as its request says, and delegates to itself."""

import asyncio
import os
import sys
import uuid

import httpx
from a2a import types
from a2a.client import ClientConfig, ClientFactory
from a2a.server import request_handlers
from a2a.server.agent_execution import AgentExecutor
from a2a.server.events import EventQueue
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette

OLD = hasattr(types, "TextPart")
URL = f"http://127.0.0.1:{os.environ['PORT']}/"
at_work = []  # What a test wants done in each execution.

if OLD:
    from a2a.server.apps import A2AStarletteApplication
    from a2a.utils import new_agent_text_message as new_text_message
    from a2a.utils import new_task

    texts = dict.fromkeys(["name", "description", "version"], "test") | {"url": URL}
    lists = {"skills": [], "default_input_modes": [], "default_output_modes": []}
    card = types.AgentCard(**texts, **lists, capabilities={"streaming": True})
else:
    from a2a.helpers import new_task_from_user_message as new_task
    from a2a.helpers import new_text_message
    from a2a.server.routes import create_jsonrpc_routes

    interface = {"url": URL, "protocol_binding": "JSONRPC", "protocol_version": "1.0"}
    card = types.AgentCard(capabilities={"streaming": True}, supported_interfaces=[interface])


async def delegate(text, streaming):
    if OLD:
        request = types.Message(message_id=str(uuid.uuid4()), role="user", parts=[{"text": text}])
    else:
        message = {"message_id": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
        request = types.SendMessageRequest(message=message)
    async with httpx.AsyncClient(trust_env=False, timeout=None) as http:
        client = ClientFactory(ClientConfig(streaming=streaming, httpx_client=http)).create(card)
        async for _ in client.send_message(request):
            pass


class Agent(AgentExecutor):
    async def execute(self, context, queue):
        assert isinstance(queue, EventQueue)
        request = context.get_user_input()
        if request.startswith("delegate first"):
            await delegate("finish", streaming=False)
        if request.endswith("just answer"):
            return await queue.enqueue_event(new_text_message("answer"))
        task = new_task(context.message)
        updater = TaskUpdater(queue, task.id, task.context_id)
        await queue.enqueue_event(task)
        await updater.start_work()
        for job in at_work:
            job()
        if request == "delegate":
            helper = await asyncio.create_subprocess_exec(sys.executable, "-c", "import a2a")
            assert await helper.wait() == 0
            await delegate("finish", streaming=False)
            await delegate("hold", streaming=True)
        elif request == "hold":
            await asyncio.Event().wait()
        await updater.complete()

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


kind = getattr(request_handlers, os.environ.get("HANDLER", "DefaultRequestHandler"))
if OLD:
    handler = kind(Agent(), InMemoryTaskStore())
    app = A2AStarletteApplication(card, handler).build()
else:
    handler = kind(Agent(), InMemoryTaskStore(), card)
    app = Starlette(routes=create_jsonrpc_routes(handler, "/"))

"""The chunker on a2a-sdk 0.3. It runs in an environment of its own."""

import asyncio

import httpx
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCard, Part, TaskNotCancelableError, TextPart
from a2a.utils import new_task
from a2a.utils.errors import ServerError
from chunker import BASE, OPTIONS, PATHS, Chunker, count_calls, serve
from starlette.routing import Mount


class Executor(Chunker):
    begin, updater = staticmethod(new_task), TaskUpdater

    def part(self, text):
        return Part(TextPart(text=text))

    def refusal(self):
        return ServerError(TaskNotCancelableError())


async def main():
    binding = OPTIONS["bindings"][0]
    card = AgentCard(
        name="chunker",
        description="Emits five chunked artifacts.",
        version="1",
        url=BASE + PATHS[binding],
        preferred_transport=binding,
        capabilities={"streaming": OPTIONS["streaming"], "push_notifications": True},
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[],
    )
    configs = InMemoryPushNotificationConfigStore()
    sender = BasePushNotificationSender(httpx.AsyncClient(trust_env=False, timeout=60), configs)
    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), push_config_store=configs, push_sender=sender)
    methods = {"cancel": "on_cancel_task", "get": "on_get_task", "send": "on_message_send"}
    count_calls(handler, methods | {"subscribe": "on_resubscribe_to_task"}, lambda p: p.model_dump(mode="json"))
    rest = Mount("/rest", A2ARESTFastAPIApplication(card, handler).build())
    await serve([*A2AStarletteApplication(card, handler).routes(rpc_url="/rpc"), rest])


asyncio.run(main())

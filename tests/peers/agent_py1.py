"""The chunker on a2a-sdk 1.x."""

import asyncio
import os

import httpx
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCard, AgentInterface, a2a_pb2_grpc
from a2a.utils.errors import TaskNotCancelableError
from chunker import BASE, OPTIONS, PATHS, Chunker, count_calls, serve
from google.protobuf.json_format import MessageToDict


class Executor(Chunker):
    begin, part = staticmethod(new_task_from_user_message), staticmethod(new_text_part)
    updater, refusal = TaskUpdater, TaskNotCancelableError


async def start_grpc(handler):
    import grpc
    from a2a.server.request_handlers import GrpcHandler

    class Gate(grpc.aio.ServerInterceptor):
        async def intercept_service(self, continuation, details):
            async def deny(request, context):
                await context.abort(grpc.StatusCode.UNAUTHENTICATED, "unauthorized")

            given = dict(details.invocation_metadata)
            if all(given.get(name.lower()) == value for name, value in OPTIONS["headers"].items()):
                return await continuation(details)
            return grpc.unary_unary_rpc_method_handler(deny)

    server = grpc.aio.server(interceptors=[Gate()])
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    return server, address


def trace_to(path):
    """Writes the name of each span that is sampled."""
    from a2a import plugins
    from a2a.plugins.otel import OpenTelemetryPlugin
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    provider, out = TracerProvider(), open(path, "w")  # noqa: PTH123, SIM115
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=out, formatter=lambda s: f"{s.name}\n")))
    plugins.set_global(plugins.sequential(OpenTelemetryPlugin(provider)))


async def main():
    if path := os.environ.get("CHUNKER_SPANS"):
        trace_to(path)
    card = AgentCard(name="chunker", description="Emits five chunked artifacts.", version="1")
    card.capabilities.streaming, card.capabilities.push_notifications = OPTIONS["streaming"], True
    configs = InMemoryPushNotificationConfigStore()
    sender = BasePushNotificationSender(httpx.AsyncClient(trust_env=False, timeout=60), configs)
    handler = DefaultRequestHandler(
        Executor(), InMemoryTaskStore(), card, push_config_store=configs, push_sender=sender
    )
    methods = {"cancel": "on_cancel_task", "get": "on_get_task", "send": "on_message_send"}
    count_calls(handler, methods | {"subscribe": "on_subscribe_to_task"}, MessageToDict)
    _running, address = await start_grpc(handler) if "GRPC" in OPTIONS["bindings"] else (None, "")
    for binding in OPTIONS["bindings"]:
        url = address if binding == "GRPC" else BASE + PATHS[binding]
        card.supported_interfaces.append(AgentInterface(url=url, protocol_binding=binding, protocol_version="1.0"))
    routes = create_jsonrpc_routes(handler, "/rpc") + create_rest_routes(handler, path_prefix="/rest")
    await serve(create_agent_card_routes(card) + routes, grpc=address)


asyncio.run(main())

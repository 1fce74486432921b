"""The requests and traces that watching causes at an idle agent. `python -m bench.idle` takes 15 minutes."""

import logging
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import httpx

from tests.support.server import Server

SETTLE_SECONDS, MEASURE_SECONDS = 610, 300
AGENTS = [(tracing, reported) for tracing in ("plugin", "decorators") for reported in (False, True)]
DONE = {"id": "t1", "contextId": "c", "status": {"state": "TASK_STATE_COMPLETED"}}


def serve(tracing):
    """An a2a-sdk agent with one finished task, which counts its requests and its sampled traces."""
    import asyncio
    import socket

    import uvicorn
    from a2a import plugins
    from a2a.plugins.otel import OpenTelemetryPlugin
    from a2a.server.context import ServerCallContext
    from a2a.server.request_handlers import DefaultRequestHandler
    from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
    from a2a.server.tasks import InMemoryTaskStore
    from a2a.types import AgentCard, AgentInterface, Task
    from google.protobuf.json_format import ParseDict
    from opentelemetry import trace
    from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse

    logging.disable(logging.WARNING)  # about the card's missing descriptions
    counts, traces = Counter(), set()

    class Counting(SpanProcessor):
        def on_end(self, span):
            traces.add(span.context.trace_id)

    async def app(scope, receive, send):
        if scope["path"] == "/counts":
            return await JSONResponse([counts["requests"], len(traces)])(scope, receive, send)
        counts["requests"] += 1
        await agent(scope, receive, send)

    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(Counting())
    if tracing == "plugin":
        plugins.set_global(plugins.sequential(OpenTelemetryPlugin()))
    listener, store = socket.create_server(("127.0.0.1", 0)), InMemoryTaskStore()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    interface = AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")
    card = AgentCard(name="idle", supported_interfaces=[interface])
    asyncio.run(store.save(ParseDict(DONE, Task()), ServerCallContext()))
    handler = DefaultRequestHandler(None, store, card)
    agent = Starlette(routes=create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/"))
    print(url, flush=True)
    uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error")).run([listener])


def main():
    with ExitStack() as stack:
        server, urls = stack.enter_context(Server(stack.enter_context(TemporaryDirectory()))), []
        for number, (tracing, reported) in enumerate(AGENTS):
            command = [sys.executable, "-W", "ignore", "-m", "bench.idle", tracing]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            urls.append(process.stdout.readline().strip())
            if reported:
                server.send({"id": "e1", "task": DONE}, agent=f"a{number}")
            server.add_agent(f"a{number}", "--url", urls[-1], "--watch")

        def counts_after(seconds):
            time.sleep(seconds)
            return [httpx.get(f"{url}counts", trust_env=False).json() for url in urls]

        readings = zip(AGENTS, counts_after(SETTLE_SECONDS), counts_after(MEASURE_SECONDS), strict=True)
        for (tracing, reported), before, after in readings:
            requests, traces = ((b - a) * 86_400 // MEASURE_SECONDS for a, b in zip(before, after, strict=True))
            print(f"{tracing}, {'a' if reported else 'no'} reporter: {requests:,} requests and {traces:,} traces a day")


if __name__ == "__main__":
    serve(sys.argv[1]) if sys.argv[1:] else main()

"""Agents on Google ADK and LangGraph, as their users would write them. Only the models are scripted.

Each is served on the listening socket that the test opened for it.
"""

import asyncio
import json
import socket
import sys

import uvicorn

OPTIONS = json.loads(sys.argv[1])
FINDINGS = (
    "Early figures suggest that sales in the northern region fell by a third last quarter, "
    "although the returns from two of the five warehouses have not been counted yet."
)
DRAFT = (
    "The harbour bridge will close to all traffic from the first of March, and drivers should plan "
    "for a detour of about twenty minutes by the ring road unless"
)


def adk(name, port):
    from google.adk.a2a.utils.agent_to_a2a import to_a2a
    from google.adk.agents import LlmAgent
    from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.tools.agent_tool import AgentTool
    from google.genai.types import Content, Part

    def says(*parts):
        class Scripted(BaseLlm):
            async def generate_content_async(self, llm_request, stream=False):
                if "in silence" in str(llm_request.contents[0]) and name == "analyst":
                    await asyncio.Event().wait()
                answered = llm_request.contents[-1].parts[0].function_response
                yield LlmResponse(content=Content(role="model", parts=[Part(text="All done.")] if answered else parts))

        return Scripted(model="scripted")

    async def count_returns() -> str:
        """Takes until the task is canceled."""
        await asyncio.Event().wait()

    def calls(tool, **args):
        return Part.from_function_call(name=tool, args=args)

    analyst = RemoteA2aAgent("analyst", f"{OPTIONS['urls']['analyst']}/.well-known/agent-card.json")
    model, given = {
        "analyst": (says(Part(text=FINDINGS), calls("count_returns")), {"tools": [count_returns]}),
        "manager": (says(calls("transfer_to_agent", agent_name="analyst")), {"sub_agents": [analyst]}),
        "planner": (says(calls("analyst", request="Count the stock in silence")), {"tools": [AgentTool(analyst)]}),
    }[name]
    return to_a2a(LlmAgent(name=name, model=model, **given), host="127.0.0.1", port=port)


def langgraph(name, port):
    from a2a.helpers import new_task_from_user_message, new_text_part
    from a2a.server.agent_execution import AgentExecutor
    from a2a.server.request_handlers import DefaultRequestHandler
    from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
    from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
    from a2a.types import AgentCard
    from langchain_core.language_models import GenericFakeChatModel
    from langgraph.graph import START, MessagesState, StateGraph
    from starlette.applications import Starlette

    async def write(state):
        answer = DRAFT if name == "drafter" else "Bridge to close in March"
        message = await GenericFakeChatModel(messages=iter([answer])).ainvoke(state["messages"])
        if name == "drafter":
            await asyncio.Event().wait()  # Until the task is canceled.
        return {"messages": [message]}

    graph = StateGraph(MessagesState).add_node(write).add_edge(START, "write").compile()

    class Executor(AgentExecutor):
        async def execute(self, context, event_queue):
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
            updater, begun = TaskUpdater(event_queue, context.task_id, context.context_id), False
            await updater.start_work()
            async for token, _ in graph.astream({"messages": [context.get_user_input()]}, stream_mode="messages"):
                await updater.add_artifact([new_text_part(token.text)], "text", append=begun)
                begun = True
            await updater.complete()

        async def cancel(self, context, event_queue):
            await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    interface = {"url": OPTIONS["urls"][name], "protocol_binding": "JSONRPC", "protocol_version": "1.0"}
    card = AgentCard(name=name, version="1", supported_interfaces=[interface], capabilities={"streaming": True})
    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
    return Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])


def send_traces(endpoint, token):
    from a2a import plugins
    from a2a.plugins.otel import OpenTelemetryPlugin
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    exporter = OTLPSpanExporter(endpoint, headers={"Authorization": f"Bearer {token}"})
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=200))
    trace.set_tracer_provider(provider)
    plugins.set_global(plugins.sequential(OpenTelemetryPlugin()))


async def main():
    if OPTIONS["traces"]:
        send_traces(*OPTIONS["traces"])
    servers = []
    for name, descriptor in OPTIONS["sockets"].items():
        listener = socket.socket(fileno=descriptor)
        app = (langgraph if name in ("drafter", "editor") else adk)(name, listener.getsockname()[1])
        servers.append(uvicorn.Server(uvicorn.Config(app, ws="none", log_level="warning")).serve([listener]))
    await asyncio.gather(*servers)


asyncio.run(main())

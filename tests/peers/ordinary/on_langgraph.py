"""LangGraph on OpenAI, behind its user's own executor."""

import os

from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from serving import INSTRUCTIONS, NAME, URLS, look_up, serve
from starlette.applications import Starlette

# LangChain asks for a stream's usage by itself only at OpenAI's own address.
model = ChatOpenAI(model="gpt-4o", base_url=os.environ["OPENAI_BASE_URL"], stream_usage=True).bind_tools([look_up])


async def think(state):
    return {"messages": [await model.ainvoke([("system", INSTRUCTIONS), *state["messages"]])]}


graph = (
    StateGraph(MessagesState)
    .add_node(think)
    .add_node("tools", ToolNode([look_up]))
    .add_edge(START, "think")
    .add_conditional_edges("think", tools_condition)
    .add_edge("tools", "think")
    .compile()
)


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        updater, begun = TaskUpdater(event_queue, context.task_id, context.context_id), False
        await updater.start_work()
        async for token, step in graph.astream({"messages": [context.get_user_input()]}, stream_mode="messages"):
            if token.text and step["langgraph_node"] == "think":
                await updater.add_artifact([new_text_part(token.text)], "text", append=begun)
                begun = True
        await updater.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


interface = {"url": URLS[NAME], "protocol_binding": "JSONRPC", "protocol_version": "1.0"}
card = AgentCard(name=NAME, version="1", supported_interfaces=[interface], capabilities={"streaming": True})
handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
serve(Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")]))

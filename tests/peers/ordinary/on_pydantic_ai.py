"""Pydantic AI on Anthropic, served by fasta2a. It can ask "clerk" through fasta2a's client."""

import os
import uuid

from fasta2a.client import A2AClient
from fasta2a.pydantic_ai import agent_to_a2a
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from serving import INSTRUCTIONS, NAME, URLS, look_up, serve


def message(text):
    return {"role": "user", "message_id": str(uuid.uuid4()), "parts": [{"text": text}]}


async def order(request: str) -> str:
    """Asks the clerk for a file, and does not wait for it."""
    return (await A2AClient(URLS["clerk"]).send_message(message(request)))["result"]["task"]["id"]


async def fetch(request: str) -> str:
    """Asks the clerk for a file, and waits for it."""
    return str([event async for event in A2AClient(URLS["clerk"]).stream_message(message(request))][-1])


model = AnthropicModel("claude-sonnet-4-5", provider=AnthropicProvider(base_url=os.environ["ANTHROPIC_BASE_URL"]))
agent = Agent(model, name=NAME, instructions=INSTRUCTIONS, tools=[look_up, order, fetch])
serve(agent_to_a2a(agent, url=URLS[NAME]))

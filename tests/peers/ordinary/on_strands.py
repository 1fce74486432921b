"""Strands on Bedrock, which it calls from a thread."""

import os

from serving import INSTRUCTIONS, NAME, PORT, look_up, serve
from strands import Agent, tool
from strands.models import BedrockModel
from strands.multiagent.a2a import A2AServer

model = BedrockModel(model_id="us.anthropic.claude-sonnet-4-20250514-v1:0", endpoint_url=os.environ["AWS_ENDPOINT_URL"])


def agent(context_id):
    return Agent(
        model, name=NAME, description=NAME, system_prompt=INSTRUCTIONS, tools=[tool(look_up)], callback_handler=None
    )


serve(A2AServer(agent_factory=agent, port=PORT, enable_a2a_compliant_streaming=True).to_starlette_app())

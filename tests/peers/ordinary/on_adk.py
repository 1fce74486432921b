"""Google ADK on Gemini. "manager" can hand its work over to "analyst"."""

import os

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.models import Gemini
from serving import INSTRUCTIONS, NAME, PORT, URLS, look_up, serve

model = Gemini(model="gemini-2.5-flash", base_url=os.environ["GOOGLE_GEMINI_BASE_URL"])
delegates = [RemoteA2aAgent("analyst", f"{URLS['analyst']}/.well-known/agent-card.json")] if NAME == "manager" else []
agent = LlmAgent(name=NAME, model=model, instruction=INSTRUCTIONS, tools=[look_up], sub_agents=delegates)
serve(to_a2a(agent, host="127.0.0.1", port=PORT))

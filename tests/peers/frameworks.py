"""Starts the agents of agent_frameworks.py, and acts as their client."""

import json
import os
import socket
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from tests.peers import environments

WATCHED_ONLY = ("analyst", "manager", "drafter", "editor")
TRACED = "planner"  # in a process of its own, since a process has one tracer
_OFFLINE = {"LANGSMITH_TRACING": "false", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "NO_PROXY": "*"}


@contextmanager
def watched_by(server):
    """Gives each agent by name, once it answers and the server watches it."""
    command = [environments.frameworks(), "-W", "ignore", Path(__file__).with_name("agent_frameworks.py")]
    env = {"PATH": os.environ["PATH"], **_OFFLINE}  # None of the user's keys or exporters.
    with ExitStack() as stack:
        listeners = {name: socket.create_server(("127.0.0.1", 0)) for name in (*WATCHED_ONLY, TRACED)}
        urls = {name: f"http://127.0.0.1:{listener.getsockname()[1]}" for name, listener in listeners.items()}
        for names, traces in ((WATCHED_ONLY, None), ((TRACED,), (f"{server.url}/v1/traces", server.add_agent(TRACED)))):
            sockets = {name: listeners[name].detach() for name in names}
            options = json.dumps({"urls": urls, "sockets": sockets, "traces": traces})
            process = stack.enter_context(subprocess.Popen([*command, options], env=env, pass_fds=[*sockets.values()]))
            stack.callback(process.kill)
            for descriptor in sockets.values():  # So that a call fails at once if the process has died.
                os.close(descriptor)
        for name, url in urls.items():
            httpx.get(f"{url}/.well-known/agent-card.json", timeout=120, trust_env=False).raise_for_status()
            server.add_agent(name, "--url", url, "--watch")
        yield {name: Agent(url) for name, url in urls.items()}


class Agent:
    def __init__(self, url):
        self.url = url

    def call(self, method, params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        answer = httpx.post(self.url, json=request, headers={"A2A-Version": "1.0"}, timeout=60, trust_env=False)
        return answer.json()["result"]

    def send(self, text):
        """With no reference and no metadata. Returns the task's id."""
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
        return self.call("SendMessage", {"message": message, "configuration": {"returnImmediately": True}})["task"][
            "id"
        ]

    def written(self, task_id):
        artifacts = self.call("GetTask", {"id": task_id}).get("artifacts", [])
        return "".join(part["text"] for artifact in artifacts for part in artifact["parts"])

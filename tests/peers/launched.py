"""Runs agents that have no Taskwake code under the real `taskwake-run`, and acts as their client."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from tests.peers import environments
from tests.support.waiting import wait_for

ORDINARY = Path(__file__).with_name("ordinary")
REPORTER = Path(__file__).parents[2] / "reporter"
ON_SDK_03 = {"on_strands.py"}


@contextmanager
def launch(server, models, programs):
    """`programs` gives each agent's file in ordinary/. All start at once, and are given by name once they answer."""
    with ExitStack() as stack:
        listeners = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in programs}
        urls = {name: f"http://127.0.0.1:{listener.getsockname()[1]}" for name, listener in listeners.items()}
        home = stack.enter_context(tempfile.TemporaryDirectory())  # None of the user's keys or settings.
        common = {"PATH": os.environ["PATH"], "HOME": home, "PYTHONPATH": str(REPORTER), **models.env}
        common |= {"TASKWAKE_URL": server.url, "AGENT_URLS": json.dumps(urls)}
        common["TZ"] = "XYZ-9"  # So that local time cannot pass for UTC.
        agents = {}
        for name, program in programs.items():
            python = environments.strands() if program in ON_SDK_03 else environments.frameworks()
            command = [sys.executable, "-m", "taskwake_reporter", python, "-W", "ignore", ORDINARY / program]
            log = stack.enter_context(tempfile.TemporaryFile())
            with listeners[name] as listener:  # Closed here, so that a call fails at once if the process has died.
                own = {"TASKWAKE_TOKEN": server.add_agent(name), "AGENT_NAME": name}
                env = common | own | {"AGENT_SOCKET": str(listener.fileno())}
                process = subprocess.Popen(command, env=env, cwd=home, stderr=log, pass_fds=[listener.fileno()])
            stack.enter_context(process)
            stack.callback(process.kill)
            agents[name] = Agent(name, urls[name], server, log, legacy=program in ON_SDK_03)
        for agent in agents.values():
            agent.wait_until_up()
        yield agents
        for agent in agents.values():
            print(f"--- {agent.name}\n{agent.log}", file=sys.stderr)  # shown when a test fails


class Agent:
    def __init__(self, name, url, server, log, legacy):
        self.name, self.url, self._server, self._log, self._legacy = name, url, server, log, legacy

    @property
    def log(self):
        return os.pread(self._log.fileno(), 100_000, 0).decode(errors="replace")

    def wait_until_up(self):
        try:
            httpx.get(f"{self.url}/.well-known/agent-card.json", timeout=300, trust_env=False).raise_for_status()
        except httpx.HTTPError as error:
            raise AssertionError(f"{self.name} did not start:\n{self.log}") from error

    def watch(self):
        """Has the server watch it from outside as well, which also lets the server cancel its tasks."""
        self._server.add_agent(self.name, "--url", self.url, "--watch")

    def call(self, method, params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {} if self._legacy else {"A2A-Version": "1.0"}
        return httpx.post(self.url, json=request, headers=headers, timeout=60, trust_env=False).json()

    def send(self, text):
        """Returns the task's id at once."""
        message = {"messageId": str(uuid.uuid4()), "parts": [{"text": text}]}
        if self._legacy:
            params = {"message": message | {"role": "user"}, "configuration": {"blocking": False}}
            return self.call("message/send", params)["result"]["id"]
        params = {"message": message | {"role": "ROLE_USER"}, "configuration": {"returnImmediately": True}}
        return self.call("SendMessage", params)["result"]["task"]["id"]

    def cancel(self, task_id, **metadata):
        """As the task's own caller would, with no word to Taskwake."""
        return self.call("tasks/cancel" if self._legacy else "CancelTask", {"id": task_id, "metadata": metadata})

    def seen(self, task_id, condition=bool):
        """The task as Taskwake's API gives it, once it meets the condition."""

        def met():
            task = self._server.task(self.name, task_id)
            assert task and condition(task), json.dumps(task)
            return task

        return wait_for(met, f"the task of {self.name}")

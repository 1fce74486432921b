"""Runs the programs in agents/, and calls them in their own dialect."""

import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]
AGENTS = Path(__file__).parent / "agents"
LAUNCHER = [sys.executable, "-m", "taskwake_reporter"]


class Program:
    def __init__(self, process, legacy, port=None):
        self.process, self.legacy = process, legacy
        self.url = f"http://127.0.0.1:{port or int(process.stdout.readline())}/"

    def call(self, method, params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {} if self.legacy else {"A2A-Version": "1.0"}
        return httpx.post(self.url, json=request, headers=headers, timeout=45, trust_env=False).json()

    def send(self, text, **fields):
        """The id of the task, if the answer is one."""
        message = {"messageId": str(uuid.uuid4()), "parts": [{"text": text}], **fields}
        if self.legacy:
            params = {"message": message | {"role": "user"}, "configuration": {"blocking": text == "ask"}}
            return self.call("message/send", params)["result"].get("id")
        params = {"message": message | {"role": "ROLE_USER"}, "configuration": {"returnImmediately": text != "ask"}}
        return self.call("SendMessage", params)["result"].get("task", {}).get("id")

    def cancel(self, task_id, **metadata):
        return self.call("tasks/cancel" if self.legacy else "CancelTask", {"id": task_id, "metadata": metadata})


def environment(url="", token=""):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TASKWAKE_RUN_")}
    return inherited | {"PYTHONPATH": str(ROOT / "reporter"), "TASKWAKE_URL": url, "TASKWAKE_TOKEN": token}


@contextmanager
def running(command, url="", token="", legacy=False):
    with subprocess.Popen(command, env=environment(url, token), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Program(process, legacy)
        finally:
            process.kill()

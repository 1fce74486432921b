"""Starts one of the real agents, and acts as its own client."""

import json
import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.peers import environments
from tests.support.waiting import wait_for

HERE = Path(__file__).parent
KINDS = ("py1", "py03", "js1")
_METHODS = {"SendMessage": "message/send", "GetTask": "tasks/get", "CancelTask": "tasks/cancel"}


@contextmanager
def start(kind, bindings="JSONRPC", token=None, headers=None, advertise="", streaming=True, port=0):
    """`bindings` and `advertise` are what the card says. `token` or `headers` are needed for all but the card."""
    headers = {"Authorization": f"Bearer {token}"} if token else headers or {}
    options = {"bindings": bindings.split(","), "headers": headers, "advertise": advertise, "streaming": streaming}
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if kind == "js1":
        env["NODE_PATH"] = str(environments.node_modules() / "node_modules")
        command = ["node", HERE / "agent_js1.cjs"]
    else:
        command = [sys.executable if kind == "py1" else environments.python_03(), HERE / f"agent_{kind}.py"]
    command.append(json.dumps(options | {"port": port}))
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=env) as process,
    ):
        try:
            ready = process.stdout.readline()
            assert ready, f"The {kind} agent did not start:\n{os.pread(log.fileno(), 10_000, 0).decode()}"
            addresses = json.loads(ready)
            url = f"http://127.0.0.1:{addresses['port']}"
            # These servers close a connection after five idle seconds, which can be just as the next call goes out.
            unkept = httpx.Limits(max_keepalive_connections=0)
            with httpx.Client(base_url=url, headers=headers, timeout=60, limits=unkept, trust_env=False) as http:
                yield Peer(kind, url, addresses.get("grpc", ""), http, process)
        finally:
            process.kill()


class Peer:
    def __init__(self, kind, url, grpc, http, process):
        self.kind, self.url, self.grpc, self.process, self._http = kind, url, grpc, process, http
        self._legacy = kind == "py03"

    def send(self, push=None, references=(), wait=True, **words):
        """Starts a task and, if it is to hold, waits until it does. `push` is a URL and a token."""
        text = " ".join(f"{name}={value}" for name, value in words.items()) or "go"
        message = {"messageId": str(uuid.uuid4()), "parts": [{"text": text}], "referenceTaskIds": list(references)}
        message["role"] = "user" if self._legacy else "ROLE_USER"
        configuration = {"blocking": False} if self._legacy else {"returnImmediately": True}
        if push:
            key = "pushNotificationConfig" if self._legacy else "taskPushNotificationConfig"
            configuration[key] = {"url": push[0], "token": push[1]}
        result = self.call("SendMessage", {"message": message, "configuration": configuration})["result"]
        task_id = result.get("task", result)["id"]
        if wait and "hold" in words:
            wait_for(lambda: self.chunks(task_id) >= words["hold"] and self.state(task_id) == "working", "the hold")
        return task_id

    def call(self, method, params):
        request = {"jsonrpc": "2.0", "id": 1, "method": _METHODS[method] if self._legacy else method, "params": params}
        return self._http.post("/rpc", json=request, headers={} if self._legacy else {"A2A-Version": "1.0"}).json()

    def task(self, task_id):
        """Its history length marks the call as the test's own, which `calls` leaves out."""
        return self.call("GetTask", {"id": task_id, "historyLength": 77})["result"]

    def state(self, task_id):
        return self.task(task_id)["status"]["state"].removeprefix("TASK_STATE_").lower()

    def chunks(self, task_id):
        return sum(len(artifact["parts"]) for artifact in self.task(task_id).get("artifacts", []))

    def cancel(self, task_id):
        return self.call("CancelTask", {"id": task_id})

    def release(self, task_id):
        self._http.get("/control", params={"release": task_id}).raise_for_status()

    def calls(self, method, task_id=None):
        """The parameters of each "cancel", "get", "send" or "subscribe" that the agent was asked for."""
        made = self._http.get("/control").json()["calls"].get(method, [])
        return [call for call in made if task_id in (None, call.get("id")) and call.get("historyLength") != 77]

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from taskwake_reporter import Reporter
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

REPORTER = Path(__file__).parents[2] / "reporter"


class Receiver:
    """Speaks the dashboard's side of the socket, and misbehaves on demand."""

    def __init__(self):
        self.received = []  # every batch, answered or not
        self.stored = []  # the events of those that were accepted
        self.greetings = []
        self.connections = 0
        self.up = True
        self.refusals = 0
        self.answer = self.accept
        self._server = serve(self._talk, "127.0.0.1", 0, process_request=self._admit, max_size=None)
        self.url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def accept(self, batch, socket):
        self.stored += [event | {"source": batch["source"]} for event in batch["events"]]
        socket.send(json.dumps({"batch": batch["batch"], "accepted": len(batch["events"]), "rejected": []}))

    def bodies(self, kind):
        return [event[kind] for event in self.stored if kind in event]

    def _admit(self, socket, request):
        if self.up and request.headers["Authorization"] == "Bearer secret":
            return None
        self.refusals += 1
        return socket.respond(403 if self.up else 503, "no")

    def _talk(self, socket):
        self.connections += 1
        try:
            for message in socket:
                batch = json.loads(message)
                if "reporter" in batch:
                    self.greetings.append(batch["reporter"])
                    self.accept(batch, socket)
                else:
                    self.received.append(batch)
                    self.answer(batch, socket)
        except ConnectionClosed:
            pass

    def stop(self):
        self._server.shutdown()


@pytest.fixture
def receiver():
    receiver = Receiver()
    yield receiver
    receiver.stop()


@pytest.fixture
def new_reporter(receiver, tmp_path):
    made = []

    def make(url=receiver.url, token="secret", **options):
        made.append(Reporter(url, token, **{"agent": "writer", "state_dir": tmp_path} | options))
        return made[-1]

    yield make
    for reporter in made:
        reporter.close(timeout=0)


@pytest.fixture
def reporter(new_reporter):
    return new_reporter()


@pytest.fixture
def run_program(receiver, tmp_path):
    """Runs code in a new interpreter that has `reporter`."""

    def run(code, spool=False):
        start = "import os, signal, sys\nfrom taskwake_reporter import *\n"
        start += f"reporter = Reporter(agent='writer', spool={spool})\n"
        env = os.environ | {
            "PYTHONPATH": str(REPORTER),
            "TASKWAKE_URL": receiver.url,
            "TASKWAKE_TOKEN": "secret",
            "TASKWAKE_REPORTER_DIR": str(tmp_path),
        }
        return subprocess.run([sys.executable, "-c", start + code], env=env, capture_output=True, text=True, timeout=60)

    return run

"""What `taskwake-run` adds to the time that an agent takes to start."""

import os
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.harness import Row

STARTS = 7
PROGRAMS = {
    # An agent would import asyncio and the like anyway, so the empty program is the worst case for our own imports.
    "an empty program": "",
    "an agent on a2a-sdk": """
import uvicorn, a2a.client
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard
DefaultRequestHandler(None, InMemoryTaskStore(), AgentCard())
""",
}


def seconds_until_ready(launcher, program, environment):
    command = [*launcher, sys.executable, "-c", f"{program}\nimport os; os.write(1, b'ready'); os._exit(0)"]
    began = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    seconds = time.perf_counter() - began
    assert done.stdout == b"ready"
    assert (b"It reports tasks" in done.stderr) == bool(launcher), done.stderr
    return seconds


def measure(run):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).resolve().parent.parent / "reporter"),
            "TASKWAKE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "TASKWAKE_TOKEN": "token",
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        for name, program in PROGRAMS.items():
            added = statistics.median(
                seconds_until_ready([sys.executable, "-m", "taskwake_reporter"], program, environment)
                - seconds_until_ready([], program, environment)
                for _ in range(STARTS)
            )
            yield Row(f"Start-up added by the launcher to {name}", "under 0.3 s", f"{added:.2f} s", added < 0.3)

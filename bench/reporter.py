"""What one event costs the agent that reports it."""

import asyncio
import logging
import socket
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "reporter"))

from a2a.helpers import new_text_artifact_update_event
from a2a.plugins import TaskEventInfo
from a2a.server.context import ServerCallContext
from a2a.types import Task, TaskState
from taskwake_reporter import Reporter

from bench.harness import Row

EVENTS = 20_000


async def nanoseconds(reporter):
    hooks, working = reporter.plugins(), TaskState.TASK_STATE_WORKING
    chunk = new_text_artifact_update_event("task", "context", "answer", "x" * 200)
    info = TaskEventInfo("task", working, working, chunk, Task(), ServerCallContext())
    chunks, spends = [], []
    for _ in range(EVENTS):
        start = time.perf_counter_ns()
        await hooks.on_task_event(info)
        middle = time.perf_counter_ns()
        reporter.spend("0.01", model="model", input_tokens=900, output_tokens=100, task_id="task")
        chunks.append(middle - start)
        spends.append(time.perf_counter_ns() - middle)
    assert not reporter.dropped
    return chunks, spends


def measure(run):
    logging.disable()
    # A port that never answers: the caller's cost alone, with no sender competing for the interpreter.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        reporter = Reporter(f"http://127.0.0.1:{silent.getsockname()[1]}", "token")
        chunk, spend = (statistics.mean(each) / 1000 for each in asyncio.run(nanoseconds(reporter)))
        reporter.close(timeout=0)
    result = f"{chunk:.1f} µs a chunk, {spend:.1f} µs a spend"
    yield Row("The reporter's cost to the caller, mean", "under 50 µs an event", result, max(chunk, spend) < 50)

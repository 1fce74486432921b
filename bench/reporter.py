"""What one event costs the agent that reports it: `python bench/reporter.py`."""

import asyncio
import json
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

EVENTS = 20_000


def summary(nanoseconds: list[int]) -> dict[str, float]:
    cuts = statistics.quantiles(nanoseconds, n=100)
    return {"median_us": round(cuts[49] / 1000, 1), "p99_us": round(cuts[98] / 1000, 1)}


async def measure(reporter: Reporter) -> dict[str, dict[str, float]]:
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
    return {"chunk": summary(chunks), "spend": summary(spends)}


if __name__ == "__main__":
    logging.disable()
    # A port that never answers: the caller's cost alone, with no sender competing for the interpreter.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        reporter = Reporter(f"http://127.0.0.1:{silent.getsockname()[1]}", "token")
        print(json.dumps(asyncio.run(measure(reporter))))
        reporter.close(timeout=0)

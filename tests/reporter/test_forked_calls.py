"""Model calls in the processes that an agent forks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import taskwake_reporter

AGENT = """
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
import httpx, taskwake_reporter

reporter, fork = taskwake_reporter.instrument(*sys.argv[1:]), multiprocessing.get_context("fork")

def ask(model):
    answer = httpx.MockTransport(lambda _: httpx.Response(200, json={"usage": {"prompt_tokens": 1}}))
    httpx.Client(transport=answer).post("http://127.0.0.1/chat/completions", json={"model": model})

with reporter.task("first"):
    executor, pool = ProcessPoolExecutor(1, fork), fork.Pool(1)
    child = fork.Process(target=ask, args=["first child"])
    child.start()
    child.join()
for task_id in ("first", None, "second"):
    with reporter.task(task_id):
        executor.submit(ask, model=f"{task_id} executor").result()
        pool.map(ask, [f"{task_id} pool"])
executor.shutdown()
pool.close()
pool.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_reports_each_call_for_the_task_of_its_job(receiver, reporter):
    dashboard = reporter._dashboard
    environment = os.environ | {"PYTHONPATH": str(Path(taskwake_reporter.__file__).parents[1])}
    subprocess.run(
        [sys.executable, "-c", AGENT, dashboard.url, dashboard.token], env=environment, check=True, timeout=60
    )
    finished = [(call["taskId"], call["model"]) for call in receiver.bodies("call") if call["state"] == "finished"]
    jobs = [(task_id, f"{task_id} {kind}") for task_id in ("first", "second") for kind in ("executor", "pool")]
    assert sorted(finished) == [("first", "first child"), *jobs]

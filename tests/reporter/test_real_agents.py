"""One agent on each SDK, reporting to a real dashboard."""

import json
import shutil
import sys

import pytest

from tests.peers import environments
from tests.reporter.programs import AGENTS, LAUNCHER, ROOT, running
from tests.support.waiting import wait_for

SETUPS = [
    *("python-1.4-install", "python-1.3-wrap", "python-0.3-wrap", "javascript"),
    *("python-1.4-automatic", "python-1.3-automatic", "python-0.3-automatic"),
]


def command_for(sdk, folder):
    if sdk == "javascript":
        (folder / "node_modules").symlink_to(environments.node_modules() / "node_modules")
        shutil.copy(ROOT / "docs/examples/taskwake.mjs", folder)
        return ["node", shutil.copy(AGENTS / "javascript.mjs", folder)]
    version, setup = sdk.split("-")[1:]
    if version == "0.3":
        command = [environments.python_03(), AGENTS / "python_03.py", setup]
    else:
        command = [environments.python_13() if version == "1.3" else sys.executable, AGENTS / "python_1.py", setup]
    return [*LAUNCHER, *command] if setup == "automatic" else command


@pytest.fixture(scope="module", params=SETUPS)
def agent(request, server, tmp_path_factory):
    sdk = request.param
    command = command_for(sdk, tmp_path_factory.mktemp("agent"))
    with running(command, server.url, server.add_agent(sdk), legacy="0.3" in sdk) as program:
        program.name = sdk
        program.seen = lambda task_id, holds: wait_for(lambda: (t := server.task(sdk, task_id)) and holds(t) and t)
        yield program


def test_a_cancel_from_any_client_opens_a_window(agent):
    task_id = agent.send("hold", referenceTaskIds=["earlier"])
    agent.seen(task_id, lambda task: task["spend"])
    agent.cancel(task_id, reason="too dear")
    task = agent.seen(task_id, lambda task: task["state"] == "canceled")
    assert task["cancel"]["outcome"] == "honored"
    assert task["cancel"]["seconds"] > 0
    assert [(s["before"], s["window"], s["after"]) for s in task["spend"]] == [("0.2", "0.05", "0")]
    assert [(a["artifactId"], a["status"], a["bytes"]) for a in task["artifacts"]] == [("doc", "cut", len("one two"))]
    assert task["references"] == [{"agent": None, "taskId": "earlier"}]


def test_a_cancel_that_the_sdk_stores_in_silence_is_reported(agent):
    # Only Python 1.x ends a task whose cancel just returns. Elsewhere the nearest case is one that waits for input.
    request = "ask" if agent.legacy or agent.name == "javascript" else "silent"
    task_id = agent.send(request)
    agent.seen(task_id, lambda task: task["spend"])
    agent.cancel(task_id)
    assert agent.seen(task_id, lambda task: task["state"] == "canceled")["cancel"]["requestedAt"]


def test_a_follow_up_brings_its_references(agent):
    task_id = agent.send("ask")
    context_id = agent.seen(task_id, lambda task: task["state"] == "input-required")["contextId"]
    agent.send("go on", taskId=task_id, contextId=context_id, referenceTaskIds=["later"])
    task = agent.seen(task_id, lambda task: task["state"] == "completed" and task["references"])
    assert task["references"] == [{"agent": None, "taskId": "later"}]


def test_a_crash_does_not_look_like_work(agent):
    task_id = agent.send("crash")
    if agent.legacy:
        assert agent.seen(task_id, lambda task: task["checks"])["checks"] == ["stream_closed_unresolved"]
    else:
        assert agent.seen(task_id, lambda task: task["state"] != "working" and task["endedAt"])["state"] == "failed"


def test_neither_a_plain_answer_nor_a_wrong_id_invents_a_task(agent, server):
    def known():
        return {task["taskId"] for task in server.report() if task["agent"] == agent.name}

    before = known()
    assert agent.send("just answer") is None
    assert agent.cancel("no-such-task")["error"]["code"] == -32001
    last = agent.send("ask")
    agent.seen(last, lambda task: task["state"] == "input-required")
    assert known() - before == {last}


def test_the_dashboards_own_request_is_not_counted_again(agent, server):
    task_id = agent.send("hold")
    agent.seen(task_id, lambda task: task["spend"])
    agent.cancel(task_id, reason="too dear", taskwake={"requestId": "request-1"})
    agent.seen(task_id, lambda task: task["state"] == "canceled")
    with server.socket(server.token()) as socket:
        event = {"agent": agent.name, "id": "request-1", "cancelRequest": {"taskId": task_id}}
        socket.send(json.dumps({"batch": 1, "events": [event]}))
        assert json.loads(socket.recv(45))["duplicates"] == 1


def test_an_agent_that_is_stopped_says_what_it_leaves_unfinished(server):
    with running(command_for("python-1.4-install", None), server.url, server.add_agent("stopped")) as agent:
        task_id = agent.send("hold")
        wait_for(lambda: (server.task("stopped", task_id) or {}).get("spend"))
        agent.process.terminate()
        agent.process.wait(45)
    assert server.task("stopped", task_id)["checks"] == ["stream_closed_unresolved"]

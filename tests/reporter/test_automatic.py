"""An agent that knows nothing of Taskwake, on each SDK and behind each server."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from tests.peers import environments
from tests.reporter.programs import AGENTS, LAUNCHER, Program, environment
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

PYTHONS = {"0.3": environments.python_03, "1.3": environments.python_13, "1.4": lambda: sys.executable}
UVICORN = "-m uvicorn unaware:app --fd {fd} --log-level critical --timeout-graceful-shutdown 1"
GUNICORN = "-m gunicorn unaware:app -b fd://{fd} -k uvicorn.workers.UvicornWorker --log-level critical -w 2"
SERVE = "\nimport uvicorn; uvicorn.run(unaware.app, fd={fd}, log_level='critical', timeout_graceful_shutdown=1)"


@pytest.fixture
def serve(receiver, tmp_path):
    def start(arguments, sdk="1.4", launcher=LAUNCHER, **settings):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        port, fd, log = listener.getsockname()[1], listener.fileno(), tmp_path / "stderr"
        process = subprocess.Popen(
            [*launcher, PYTHONS[sdk](), *(argument.format(fd=fd) for argument in arguments)],
            env=environment(receiver.url, "secret") | {"PORT": str(port), "HOME": str(tmp_path)} | settings,
            cwd=AGENTS,
            pass_fds=[fd],
            stderr=stack.enter_context(log.open("w")),
            start_new_session=True,
        )
        stack.callback(end, process)
        agent = Program(process, sdk == "0.3", port)
        agent.lines = lambda: [line for line in log.read_text().splitlines() if line.startswith("Taskwake")]
        return agent

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    with ExitStack() as stack:
        yield start


def story(receiver, task_id):
    """The task's states and cancel requests, in the order of their arrival."""
    told = []
    for event in list(receiver.stored):
        for kind in event.keys() & {"task", "statusUpdate", "cancelRequest", "streamClosed"}:
            if task_id in (event[kind].get("id"), event[kind].get("taskId")):
                state = event[kind].get("status", {}).get("state")
                told.append(state.removeprefix("TASK_STATE_").lower() if state else kind)
    return told


def delegate_and_cancel(agent, receiver):
    """One delegation blocks and ends. The other is streamed, and must be known while it still runs."""
    parent = agent.send("delegate")
    wait_for(lambda: len(receiver.bodies("delegated")) >= 2)
    finished, held = (edge["to"]["taskId"] for edge in receiver.bodies("delegated"))
    agent.cancel(parent)
    wait_for(lambda: "canceled" in story(receiver, parent))
    agent.process.terminate()
    assert agent.process.wait(45) == -signal.SIGTERM
    assert receiver.bodies("delegated") == [{"taskId": parent, "to": {"taskId": to}} for to in (finished, held)]
    assert story(receiver, parent) == ["submitted", "working", "cancelRequest", "canceled"]
    assert story(receiver, finished) == ["submitted", "working", "completed"]
    assert story(receiver, held) == ["submitted", "working", "streamClosed"]
    assert not any("metadata" in message for task in receiver.bodies("task") for message in task["history"])
    return [parent, finished, held]


@pytest.mark.parametrize(
    ("sdk", "handler"), [("0.3", "Default"), ("1.3", "Default"), ("1.4", "Default"), ("1.4", "Legacy")]
)
def test_tasks_cancels_and_delegations_are_seen(serve, receiver, sdk, handler):
    agent = serve(UVICORN.split(), sdk, HANDLER=f"{handler}RequestHandler")
    greeting = wait_for(lambda: receiver.greetings)[0]  # Before any task.
    assert greeting["automatic"] is True
    assert greeting["found"]["a2a-sdk"].startswith(sdk)
    assert (greeting["sees"][:3], greeting["blind"]) == (["tasks", "cancels", "delegations"], [])
    delegate_and_cancel(agent, receiver)
    assert (len(agent.lines()), receiver.connections) == (1, 1)


@pytest.mark.parametrize(
    ("sdk", "launcher", "setup"),
    [
        ("1.4", LAUNCHER, "reporter = Reporter(agent='writer'); reporter.install(); import unaware"),
        ("0.3", LAUNCHER, "import unaware; reporter = Reporter(); reporter.wrap(unaware.handler)"),
        ("0.3", [], "reporter = Reporter(); reporter.install(); import unaware"),
        ("1.4", [], "import unaware; reporter = instrument(); assert instrument() is reporter"),
    ],
    ids=["install-and-launcher", "wrap-and-launcher", "install-without-plugins", "instrument-last"],
)
def test_a_reporter_in_code_reports_each_event_once_and_finds_its_task(serve, receiver, sdk, launcher, setup):
    code = f"from taskwake_reporter import *\n{setup}\nunaware.at_work.append(lambda: reporter.spend(1))"
    tasks = delegate_and_cancel(serve(["-c", code + SERVE], sdk, launcher), receiver)
    assert [spend["taskId"] for spend in receiver.bodies("spend")] == tasks
    sees_calls = launcher or "instrument" in setup
    assert [seen["taskId"] for seen in receiver.bodies("callsSeen")] == (tasks if sees_calls else [])
    assert {greeting["automatic"] for greeting in receiver.greetings} == {bool(sees_calls)}


@pytest.mark.parametrize(
    ("server", "connections"),
    [(f"{UVICORN} --workers 2", 2), (f"{UVICORN} --reload", 1), (GUNICORN, 2), (f"{GUNICORN} --preload", 1)],
    ids=["uvicorn-workers", "uvicorn-reload", "gunicorn", "gunicorn-preload"],
)
def test_workers_report_until_they_are_stopped(serve, receiver, server, connections):
    agent = serve(server.split())
    wait_for(lambda: receiver.connections == connections)
    tasks = [agent.send("hold") for _ in range(4)]
    wait_for(lambda: all("working" in story(receiver, task) for task in tasks))
    agent.process.terminate()
    assert agent.process.wait(45) == 0
    assert [story(receiver, task) for task in tasks] == [["submitted", "working", "streamClosed"]] * 4
    assert len({event["id"] for event in receiver.stored}) == len(receiver.stored)
    assert len(agent.lines()) == 1


def test_a_delegation_waits_for_its_task_and_invents_none(serve, receiver):
    agent = serve(UVICORN.split())
    assert agent.send("delegate first, and just answer") is None
    task = agent.send("delegate first")
    wait_for(lambda: "completed" in story(receiver, task))
    assert [edge["taskId"] for edge in receiver.bodies("delegated")] == [task]


def test_the_agent_works_and_stays_quiet_while_the_dashboard_is_down(serve, receiver):
    receiver.up = False
    agent = serve(UVICORN.split())
    tasks = [agent.send("ask") for _ in range(3)]
    wait_for(lambda: receiver.refusals >= 4)
    _, warning = agent.lines()
    assert "takes no events" in warning
    receiver.up = True
    wait_for(lambda: all(story(receiver, task) == ["submitted", "working", "completed"] for task in tasks))

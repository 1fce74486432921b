"""Ordinary agents on four frameworks under `taskwake-run`, judged against a model server that keeps the true cost."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.peers.launched import launch
from tests.peers.model_server import prompt
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)  # The first run installs the frameworks.

PROGRAMS = {
    "manager": "on_adk.py",
    "analyst": "on_adk.py",
    "langgraph": "on_langgraph.py",
    "strands": "on_strands.py",
    "pydantic": "on_pydantic_ai.py",
    "clerk": "on_fasta2a.py",
}
FRAMEWORKS = ("analyst", "langgraph", "strands", "pydantic")
# The providers' own lists, in dollars for a million input and output tokens.
PRICES = {
    "gemini-2.5-flash": ("0.30", "2.50"),
    "gpt-4o": ("2.50", "10"),
    "us.anthropic.claude-sonnet-4-20250514-v1:0": ("3", "15"),
    "claude-sonnet-4-5": ("3", "15"),
}


@pytest.fixture(scope="module")
def agents(server, models):
    with launch(server, models, PROGRAMS) as agents:
        yield agents


def true_cost(*calls):
    return sum(
        (call.input_tokens * Decimal(PRICES[call.model][0]) + call.output_tokens * Decimal(PRICES[call.model][1]))
        / 10**6
        for call in calls
    )


def has_calls(finished=0, in_flight=0, aborted=0):
    return lambda task: task["calls"] == {"finished": finished, "inFlight": in_flight, "aborted": aborted}


def completed_with(calls):
    return lambda task: task["state"] == "completed" and has_calls(finished=calls)(task)


def has_written(call):
    return lambda task: [artifact["bytes"] for artifact in task["artifacts"]] == [len(call.text)]


def assert_exact(task, *calls):
    tokens = {"input": sum(c.input_tokens for c in calls), "output": sum(c.output_tokens for c in calls), "unpriced": 0}
    assert task["tokens"] == tokens
    assert [(spend["currency"], Decimal(spend["total"])) for spend in task["spend"]] == [("USD", true_cost(*calls))]


def assert_near(estimate, cost):
    print(f"The estimate is {Decimal(estimate) / cost:.0%} of the true cost")
    assert Decimal(estimate) == pytest.approx(cost, rel=Decimal("0.25"))


def assert_estimated(task, cost):
    [estimate] = task["estimate"]
    assert_near(estimate["aborted"], cost)
    assert task["atLeast"]


@pytest.fixture
def held(models):
    """Starts a task whose first model call finishes by asking for a tool, and whose second is held halfway."""
    names = []

    def start(agent, states=("finished", "held"), **script):
        names.append(name := uuid.uuid4().hex[:8])
        task_id = agent.send(prompt(600, **{"name": name, "tool": "look_up", "words": 400, "hold": 200} | script))
        models.wait(name, *states)
        return name, task_id

    yield start
    for name in names:  # fasta2a runs one task at a time, so one left waiting would fail the tests after it.
        models.release(name)


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_finished_calls_are_exact_while_the_task_runs_and_at_its_end(agents, models, held, name):
    agent = agents[name]
    run, task_id = held(agent)
    task = agent.seen(task_id, has_calls(finished=1, in_flight=1))
    running = "submitted" if name == "strands" else "working"  # When it streams artifacts, it never says "working".
    assert (task["state"], task["atLeast"]) == (running, True)
    assert_exact(task, models.calls(run)[0])

    models.release(run)
    calls = models.wait(run, "finished", "finished")
    task = agent.seen(task_id, completed_with(2))
    assert_exact(task, *calls)
    assert (task["atLeast"], task["estimate"], task["checks"]) == (False, [], [])
    answer = task["artifacts"][-1]
    assert (answer["bytes"], answer["missingBeginning"]) == (len(calls[1].text), False)


def canceled(agent, task_id, condition):
    task = agent.seen(task_id, lambda task: task["state"] == "canceled" and condition(task))
    assert task["cancel"]["outcome"] == "honored"
    return task


def test_langgraph_aborts_its_call(agents, models, held):
    agent = agents["langgraph"]
    run, task_id = held(agent)
    agent.seen(task_id, has_written(models.calls(run)[1]))
    agent.cancel(task_id)
    finished, aborted = models.wait(run, "finished", "aborted")
    task = canceled(agent, task_id, has_calls(finished=1, aborted=1))
    assert_exact(task, finished)
    assert_estimated(task, true_cost(aborted))


def test_a_first_call_is_estimated_with_no_finished_one_to_learn_from(agents, models, held):
    agent = agents["langgraph"]
    run, task_id = held(agent, ("held",), tool="none")
    agent.seen(task_id, has_written(*models.calls(run)))
    agent.cancel(task_id)
    task = canceled(agent, task_id, has_calls(aborted=1))
    assert task["spend"] == []
    assert_estimated(task, true_cost(*models.wait(run, "aborted")))


def test_adk_aborts_a_call_whose_output_nobody_has_seen(agents, models, held):
    """`to_a2a` does not stream from the model. The estimate is of the input alone, and says so."""
    agent = agents["analyst"]
    run, task_id = held(agent)
    agent.cancel(task_id)
    finished, aborted = models.wait(run, "finished", "aborted")
    task = canceled(agent, task_id, has_calls(finished=1, aborted=1))
    assert not aborted.streamed
    assert_exact(task, finished)
    assert_estimated(task, true_cost(replace(aborted, output_tokens=0)))
    assert task["estimatedTokens"]["callsWithUnseenOutput"] == 1


def test_the_call_of_strands_outlives_its_canceled_task_and_is_paid_in_full(agents, models, held):
    """Its thread looks for a cancel at each chunk, but the signal is cleared as soon as the task has ended."""
    agent = agents["strands"]
    run, task_id = held(agent)
    agent.seen(task_id, has_written(models.calls(run)[1]))
    agent.cancel(task_id)
    canceled(agent, task_id, has_calls(finished=1, in_flight=1))
    so_far = pytest.approx(true_cost(models.wait(run, "finished", "held")[1]), rel=Decimal("0.25"))
    # The call's latest size may arrive after the task's end.
    agent.seen(task_id, lambda task: Decimal(task["estimate"][0]["inFlight"]) == so_far)

    models.release(run)
    task = canceled(agent, task_id, has_calls(finished=2))
    assert_exact(task, *models.wait(run, "finished", "finished"))
    assert not task["atLeast"]


def test_pydantic_ai_ignores_a_cancel_and_pays_in_full(agents, models, held):
    agent = agents["pydantic"]
    run, task_id = held(agent)
    agent.seen(task_id, has_written(models.calls(run)[1]))
    before = models.calls(run)[1]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(agent.cancel, task_id)  # Its one worker takes the request only when the task is done.
        task = agent.seen(task_id, lambda task: task["cancel"])
        assert (task["state"], task["cancel"]["outcome"]) == ("working", "pending")
        models.release(run)
        assert answer.result()["result"]["status"]["state"] == "TASK_STATE_COMPLETED"
    calls = models.wait(run, "finished", "finished")
    task = agent.seen(task_id, completed_with(2))
    assert task["cancel"]["outcome"] == "not_honored"
    assert_exact(task, *calls)
    [estimate] = task["estimate"]
    assert_near(estimate["window"], true_cost(calls[1]) - true_cost(before))


def delegate_of(agent, task_id):
    [reference] = agent.seen(task_id, lambda task: task["references"] and task["references"][0]["agent"])["references"]
    return reference["agent"], reference["taskId"]


def test_the_delegate_of_a_canceled_adk_task_runs_on_and_pays_for_itself(agents, models, held):
    manager, analyst = agents["manager"], agents["analyst"]
    states = ("finished", "finished", "held")
    run, task_id = held(manager, states, tool="transfer_to_agent,look_up", agent_name="analyst")
    name, delegate_id = delegate_of(manager, task_id)
    assert name == "analyst"
    manager.cancel(task_id)
    canceled(manager, task_id, has_calls(finished=1))
    assert analyst.seen(delegate_id, has_calls(finished=1, in_flight=1))["state"] == "working"

    models.release(run)
    own, *delegated = models.wait(run, "finished", "finished", "finished")
    assert_exact(analyst.seen(delegate_id, completed_with(2)), *delegated)
    assert_exact(manager.seen(task_id), own)


def test_an_adk_task_is_not_charged_for_the_usage_that_its_delegate_answers_with(agents, models, held):
    manager = agents["manager"]
    script = {"tool": "transfer_to_agent,look_up", "agent_name": "analyst", "hold": 1000}
    run, task_id = held(manager, ("finished",) * 3, **script)
    assert_exact(manager.seen(task_id, completed_with(1)), models.calls(run)[0])


@pytest.mark.parametrize("tool", ["order", "fetch"])
def test_fasta2a_s_client_names_the_delegate(agents, held, tool):
    _, task_id = held(agents["pydantic"], tool=tool)
    name, delegate_id = delegate_of(agents["pydantic"], task_id)
    assert name == "clerk"
    task = agents["clerk"].seen(delegate_id, lambda task: task["state"] == "completed")
    assert [artifact["bytes"] for artifact in task["artifacts"]] == [len("The file")]


def test_a_fasta2a_worker_of_one_s_own_is_seen_on_our_clock(server, agents):
    clerk, began = agents["clerk"], datetime.now(UTC)
    assert clerk.cancel("no-such-task")["error"]["code"] == -32001
    waiting, failing = clerk.send("wait"), clerk.send("fail")
    clerk.seen(failing, lambda task: task["state"] == "failed")
    clerk.cancel(waiting, reason="No longer needed")
    task = canceled(clerk, waiting, has_calls())
    assert (
        began < datetime.fromisoformat(task["startedAt"]) < datetime.fromisoformat(task["endedAt"]) < datetime.now(UTC)
    )
    assert not task["atLeast"]
    assert server.task("clerk", "no-such-task") is None


def logged(server, task_id):
    """Each event's source, and the event as it was sent."""
    lines = [json.loads(line) for line in server.run("export").stdout.splitlines() if task_id in line]
    return [(line["source"], json.loads(line["raw"])) for line in lines]


def test_fasta2a_s_events_come_once_and_in_order(server, agents, models, held):
    run, task_id = held(agents["pydantic"], ("finished",), tool="none", words=3)
    agents["pydantic"].seen(task_id, completed_with(1))
    kinds = ("task", "statusUpdate", "artifactUpdate", "message")
    events = [(kind, event[kind]) for _, event in logged(server, task_id) for kind in kinds if kind in event]
    (_, task), (_, working), *chunks, (_, result), (_, message), (_, end) = events
    assert [event["status"] for event in (task, working, end)] == [
        {"state": state} for state in ("submitted", "working", "completed")
    ]
    assert run in task["history"][0]["parts"][0]["text"]
    [call] = models.calls(run)
    assert "".join(chunk["artifact"]["parts"][0]["text"] for _, chunk in chunks) == call.text
    assert result["artifact"]["parts"] == message["parts"] == [{"text": call.text}]


def was_seen_from_outside(server, task_id):
    return any(source != "reporter" and "status" in str(event) for source, event in logged(server, task_id))


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_watching_the_agent_and_canceling_from_taskwake_count_nothing_twice(server, agents, models, held, name):
    """Last, since the agents stay watched."""
    agent = agents[name]
    run, task_id = held(agent)
    agent.watch()
    agent.seen(task_id, has_calls(finished=1, in_flight=1))
    server.post("/api/v1/cancels", json={"agent": name, "taskId": task_id, "reason": "Not needed"}).raise_for_status()
    agent.seen(task_id, lambda task: task["cancel"] if name == "pydantic" else task["state"] == "canceled")
    if runs_on := name in ("strands", "pydantic"):
        models.release(run)
    calls = models.wait(run, "finished", "finished" if runs_on else "aborted")
    wait_for(lambda: was_seen_from_outside(server, task_id), "the agent's own answer", interval=0.5)
    task = agent.seen(task_id, lambda task: task["endedAt"] and has_calls(1 + runs_on, aborted=1 - runs_on)(task))
    assert_exact(task, *calls[: 1 + runs_on])

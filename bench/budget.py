"""From sending the charge that passes a budget to CancelTask at the agent, for every task of the workflow."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

from bench import load
from bench.harness import DATABASES, Row, agent_token, count, ms, p95, pour
from tests.agents.scripted import Scripted, task
from tests.support import events as ev
from tests.support.waiting import wait_for

RATE = 1000
SECONDS = 12
WORKFLOWS = 40
_BATCH = 50


def tasks_of(number):
    return [f"w{number}", f"w{number}-a", f"w{number}-b"]


def workflow(number):
    first, *delegates = tasks_of(number)
    for task_id in (first, *delegates):
        yield from (ev.task(task_id), ev.spend(task_id, "1"))
    yield from (ev.delegated(first, delegate) for delegate in delegates)


def stream(server, batches):
    """Returns the rate at which the events were stored."""
    with server.socket(agent_token(server), compression=None) as socket:
        began, accepted = time.monotonic(), 0
        for number, batch in enumerate(batches):
            time.sleep(max(0, began + number * _BATCH / RATE - time.monotonic()))
            socket.send(batch)
            if number >= load.IN_FLIGHT:
                accepted += json.loads(socket.recv(60))["accepted"]
        accepted += sum(json.loads(socket.recv(60))["accepted"] for _ in batches[: load.IN_FLIGHT])
        return accepted / (time.monotonic() - began)


def charge(server, workflows, seconds):
    """Yields when each workflow's charge was sent."""
    rng, began = random.Random(1), time.monotonic()
    with server.socket(agent_token(server)) as socket:
        for number, moment in enumerate(sorted(rng.uniform(0.1, 0.95) * seconds for _ in range(workflows))):
            time.sleep(max(0, began + moment - time.monotonic()))
            yield time.monotonic()
            socket.send(json.dumps({"batch": number, "events": [ev.spend(tasks_of(number)[-1], "3")]}))
            socket.recv(60)


def delays(server, agent, workflows, events):
    arrived = {}

    def cancel(request):
        arrived[request.params["id"]] = time.monotonic()
        return task(request.params["id"], "CANCELED")

    agent.answers["CancelTask"] = cancel
    agent_token(server)
    server.add_agent("worker", "--url", agent.url)
    server.run("budget", "set", "cap", "--amount", "5", "--minutes", "60", "--enforce")  # It watches the load too.
    pour(server, [event for number in range(workflows) for event in workflow(number)])
    # A server that has just started is still loading the A2A client and the price list.
    pour(server, load.events(200, mixed=True, seed=1))
    server.send(ev.task("first"), ev.spend("first", "6"))
    wait_for(lambda: arrived, "a first cancel")
    batches = list(load.batched(load.events(events, mixed=True), _BATCH))
    with ThreadPoolExecutor() as threads:
        rate = threads.submit(stream, server, batches)
        sent = list(charge(server, workflows, events / RATE))
    wait_for(lambda: len(arrived) > 3 * workflows, "the cancels")
    assert len(agent.asked("CancelTask")) == count(server, "outbox") == 3 * workflows + 1
    return [max(map(arrived.get, tasks_of(number))) - at for number, at in enumerate(sent)], rate.result()


def measure(run):
    for database in DATABASES:
        with Scripted() as agent, run.install(database) as server:
            found, rate = delays(server, agent, run.size(WORKFLOWS), run.size(RATE * SECONDS))
        name = f"From the charge that passes a budget to CancelTask, p95, at {RATE:,} events/s, {database}"
        met = p95(found) < 1 and rate > 0.95 * RATE
        yield Row(name, "under 1 s", f"{ms(p95(found))}, at {rate:,.0f} events/s", met)

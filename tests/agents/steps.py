"""What the tests of this folder do again and again. The agent is always called "worker" unless named."""

import asyncio

from tasks.agents.client import Client
from tasks.models.agents import Agent
from tasks.models.log import EventRow, TaskRow
from tasks.models.outbox import Watch
from tasks.queries import tracking
from tasks.rules.access import Principal
from tasks.services import cancels, credentials
from tests.support import events as ev
from tests.support import recording
from tests.support.waiting import wait_for

OPERATOR = Principal("operator", "operator")


def register(url, secret=None, name="worker", **fields):
    fields |= {"url": url, "credentials": credentials.encrypt(secret)}
    return Agent.objects.update_or_create(name=name, defaults=fields)[0]


def calling(url, work):
    """What `work` gives for a client of an agent at that URL."""

    async def run():
        client = Client(Agent(name="called", url=url))
        try:
            return await work(client)
        finally:
            await client.close()

    return asyncio.run(run())


def make_known(*task_ids, agent="worker", source="file"):
    recording.send(*[ev.status(task_id, "working") for task_id in task_ids], agent=agent, source=source)


def pk_of(task_id, agent="worker"):
    return TaskRow.objects.get(agent__name=agent, a2a_id=task_id).pk


def folded(task_id, agent="worker"):
    return tracking.known(Agent.objects.get(name=agent).pk, task_id)


def until_state(task_id, state, agent="worker"):
    wait_for(lambda: (task := folded(task_id, agent)) and task.state == state, f"{task_id} to be {state}")
    return recording.task(task_id, agent)


def request_cancel(task_id, reason="", agent="worker", by=OPERATOR, key=""):
    return cancels.request_cancel(by, agent, task_id, reason, key).stored


def request_cancels(task_ids):
    return cancels.request_named(OPERATOR, [("worker", task_id) for task_id in task_ids], "", "").stored


def cancel(task_id, agent="worker"):
    """Requests a cancel, and returns the attempt once it has a result."""
    return result_of(request_cancel(task_id, "wrong language", agent))


def result_of(attempt, result=None):
    wait_for(lambda: attempt.refresh_from_db() or (attempt.result == result if result else attempt.result), "a result")
    return attempt


def watch_status():
    return Watch.objects.filter(agent__name="worker").first()


def kinds(task_id):
    return list(EventRow.objects.filter(task=pk_of(task_id)).order_by("at", "pk").values_list("kind", flat=True))


def artifacts(task):
    return {artifact["artifactId"]: (artifact["status"], artifact["bytes"]) for artifact in task["artifacts"]}


WHOLE = ("whole", 15)
AFTER_A_WINDOW = {"a1": WHOLE, "a2": WHOLE, "a3": WHOLE, "a4": ("cut", 5)}

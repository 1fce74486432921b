"""Steps that several faults share."""

import json

from websockets.sync.client import connect

from tests.faults.books import stored
from tests.support.waiting import wait_for

MEMORY_CAP = 2**30  # bytes of data, the stacks of threads included


def under_way(*senders, events=500):
    """Waits until each sender has had that many more answered."""
    for sender, goal in [(sender, sender.answered.events + events) for sender in senders]:
        wait_for(lambda sender=sender, goal=goal: sender.answered.events >= goal, "events to be answered")


def balance(sender, server):
    """Once the sender has sent again what was unanswered, the server has exactly what was sent."""
    wait_for(lambda: sender.settle(server), "every batch to be answered")
    assert stored(server, sender.agent) == sender.sent
    return sender.sent


def note(**figures):
    """Print what a test measured. `pytest -rP` shows it."""
    print("Measured:", "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in figures.items()))


def request_cancel(server, agent, task_id):
    answer = server.post("/api/v1/cancels", json={"agent": agent, "taskId": task_id, "reason": "wrong language"})
    assert answer.status_code == 202, answer.text


def until(server, agent, task_id, state):
    return wait_for(lambda: (task := server.task(agent, task_id)) and task["state"] == state and task, state)


def live_page(server, **options):
    """The socket of an open overview page."""
    url, headers = f"ws://127.0.0.1:{server.port}/ws/live?view=overview", {"Authorization": f"Bearer {server.token()}"}
    return connect(url, additional_headers=headers, proxy=None, open_timeout=60, max_size=None, **options)


def until_told(page, state="live", words=""):
    def told():
        frame = json.loads(page.recv(60))
        page.send("shown")
        return frame["state"] == state and words in "".join(frame["regions"].values())

    wait_for(told, f"the page to be told {state} {words}")

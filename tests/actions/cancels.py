from tasks.models.agents import Agent
from tasks.models.outbox import Attempt
from tests.actions.walk import Action
from tests.support import events as ev
from tests.support.recording import send


def a_running_task():
    Agent.objects.create(name="worker", url="http://127.0.0.1:9")  # No job runs, so nothing is sent.
    send(ev.task("t1", at=0))


def requests():
    return list(Attempt.objects.order_by("task__a2a_id").values_list("task__a2a_id", "by", "reason"))


ACTIONS = [
    Action(
        "cancel",
        "cancel.request",
        a_running_task,
        lambda browser: browser.submit("/cancel?agent=worker&task=t1", reason="Wrong language"),
        lambda script: script.post("cancels", agent="worker", taskId="t1", reason="Wrong language"),
        requests,
    ),
]

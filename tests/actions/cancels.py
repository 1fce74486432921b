from tasks.models.agents import Agent
from tasks.models.bulk import Target
from tasks.models.outbox import Attempt, Follow
from tasks.rules.access import COMMAND_LINE
from tasks.services import tracking
from tests.actions.walk import Action
from tests.support import events as ev
from tests.support.recording import send

ABOUT, NAMED = "?agent=worker&task=t1", {"agent": "worker", "taskId": "t1"}


def a_running_task():
    Agent.objects.create(name="worker", url="http://127.0.0.1:9")  # No job runs, so nothing is sent.
    send(ev.task("t1", at=0))


def requests():
    return list(Attempt.objects.order_by("task__a2a_id").values_list("task__a2a_id", "by", "reason"))


def a_family():
    a_running_task()
    send(ev.chunk("t1", "plan"), ev.delegated("t1", "child"), ev.task("child"), ev.task("reader", references=["t1"]))


def a_task_no_longer_tracked():
    a_running_task()
    tracking.stop_tracking(COMMAND_LINE, "worker", "t1", "Gone")


def a_followed_task():
    a_running_task()
    tracking.follow(COMMAND_LINE, "worker", "t1")


def bulk_requests():
    return requests(), sorted(Target.objects.values_list("task__a2a_id", "role", "handled"))


def tracked():
    return [(row.a2a_id, row.followed, row.stopped, row.asked_at is not None) for row in Follow.objects.all()]


ACTIONS = [
    Action(
        "cancel",
        "cancel.request",
        a_running_task,
        lambda browser: browser.submit("/cancel?agent=worker&task=t1", reason="Wrong language"),
        lambda script: script.post("cancels", agent="worker", taskId="t1", reason="Wrong language"),
        requests,
    ),
    Action(
        "cancel with delegates and dependents",
        "cancel.many",
        a_family,
        lambda browser: browser.submit(f"/cancel{ABOUT}", reason="Runaway", all=["delegate", "dependent"]),
        lambda script: script.post("cancels", **NAMED, reason="Runaway", delegates=True, dependents=True),
        bulk_requests,
        also=("cancel.request",) * 3,
    ),
    Action(
        "bulk cancel",
        "cancel.many",
        a_running_task,
        lambda browser: browser.submit("/cancel/matching", reason="Runaway"),
        lambda script: script.post("bulk-cancels", tasks=[NAMED], reason="Runaway"),
        bulk_requests,
        also=("cancel.request",),
    ),
    Action(
        "ask now",
        "task.ask",
        a_running_task,
        lambda browser: browser.post(f"/cancel/ask{ABOUT}"),
        lambda script: script.post("tracking/ask", **NAMED),
        tracked,
    ),
    Action(
        "stop tracking",
        "tracking.stop",
        a_running_task,
        lambda browser: browser.submit(f"/cancel/stop-tracking{ABOUT}", reason="Gone"),
        lambda script: script.post("tracking/stop", **NAMED, reason="Gone"),
        tracked,
    ),
    Action(
        "resume tracking",
        "tracking.resume",
        a_task_no_longer_tracked,
        lambda browser: browser.post(f"/cancel/resume-tracking{ABOUT}"),
        lambda script: script.post("tracking/resume", **NAMED),
        tracked,
    ),
    Action(
        "follow",
        "task.follow",
        a_running_task,
        lambda browser: browser.post("/agents/follow?agent=worker", task="unseen"),
        lambda script: script.post("tracking/follow", agent="worker", taskId="unseen"),
        tracked,
    ),
    Action(
        "unfollow",
        "task.unfollow",
        a_followed_task,
        lambda browser: browser.post("/agents/unfollow?agent=worker&task=t1"),
        lambda script: script.post("tracking/unfollow", **NAMED),
        tracked,
    ),
]

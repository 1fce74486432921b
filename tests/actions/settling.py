from urllib.parse import urlencode

from tasks.derived import freshness
from tasks.models.agents import Agent
from tasks.models.effects import CompensatingAction, LedgerRow
from tasks.models.findings import Finding, Reply
from tasks.models.outbox import Attempt
from tasks.models.policies import Policy
from tasks.queries.tasks import task_named
from tasks.rules.access import COMMAND_LINE
from tasks.services import compensations, decisions, findings
from tests.actions.walk import Action
from tests.support import events as ev
from tests.support.recording import send

U, A = {"agent": "worker", "taskId": "u"}, {"agent": "worker", "taskId": "a"}
WHY = "Checked"
DRAFT = "The supplier shall deliver the goods within thirty days of the order and pay a fee for each day of delay"
FINDING = {"title": "Spends on", "broke": "It went on", "steps": "Cancel early", "check": "active_after_cancel"}
REFUND = {"kind": "charge", "to": "worker", "text": "Refund it"}


def a_canceled_task():
    """`u` left an artifact, an effect and a late charge. `a` quotes the artifact."""
    Agent.objects.create(name="worker", url="http://127.0.0.1:9")  # No job runs, so nothing is sent.
    send(
        ev.task("u", type="translation", at=0),
        ev.chunk("u", "one", DRAFT, last=True, at=1),
        ev.effect("u", "charge", key="k", at=2),
        ev.task("a", text=f"Sum up: {DRAFT}", at=3),
        ev.status("u", "canceled", at=4),
        ev.spend("u", "1", at=30),
    )
    freshness.for_command()


def after(*steps):
    return lambda: [step() for step in (a_canceled_task, *steps, freshness.for_command)]


def a_policy_for_the_task():
    decisions.decide(COMMAND_LINE, "worker", "u", "task-policy", "", "bill", WHY)


def an_action():
    compensations.set_action(COMMAND_LINE, of_agent="", **REFUND)


def a_completed_resume():
    send(ev.consumed("u2", "u", resumes=True, at=40), ev.status("u2", "completed", at=41))


def a_finding():
    findings.record(COMMAND_LINE, "worker", "u", **FINDING)


def page(path, task="u", **more):
    return f"{path}?{urlencode({'agent': 'worker', 'task': task, **more})}"


def view(task_id):
    return task_named(None, "worker", task_id, freshness.for_answer)


def effect():
    return LedgerRow.objects.get().reference


def decided():
    return [(d.kind, d.subject, d.value, d.by, d.reason) for id in "ua" for _, d in view(id).task.decisions]


def sent():
    return list(Attempt.objects.values_list("agent__name", "purpose", "message", "context")), decided()


def rows(model, *fields):
    return lambda: list(model.objects.order_by("pk").values_list(*fields))


def decision(name, kind, subject, value, prepare=a_canceled_task):
    """`subject` is a function, since some are known only once the task is stored."""
    return Action(
        name,
        f"decision.{kind}",
        prepare,
        lambda browser: browser.submit(
            page("/decide", kind=kind, subject=subject()), value=value or "none", reason=WHY
        ),
        lambda script: script.post("decisions", **U, kind=kind, subject=subject(), value=value, note=WHY),
        decided,
    )


def tick_in_the_queue(browser):
    [(_, _, tick, _)] = browser.client.get("/review").context["groups"][0]["dependents"]
    browser.post("/review/decide", item=tick, value="redo", reason=WHY)


ACTIONS = [
    decision("overrule a task's policy", "task-policy", lambda: "", "bill"),
    decision("overrule an artifact's policy", "artifact-policy", lambda: "one", "discard"),
    decision("mark an artifact safe", "artifact-safe", lambda: "one", "safe"),
    decision("acknowledge", "acknowledge", lambda: "active_after_cancel", "acknowledged"),
    decision("accept an effect", "effect", effect, "accepted"),
    decision("take a decision back", "task-policy", lambda: "", None, after(a_policy_for_the_task)),
    Action(
        "review",
        "decision.review",
        a_canceled_task,
        lambda browser: browser.submit(
            page("/decide", "a", kind="review", subject=view("a").warnings[0].subject), value="safe", reason=WHY
        ),
        lambda script: script.post("reviews", **A, source=U, verdict="safe", note=WHY),
        decided,
    ),
    Action(
        "review in the queue",
        "decision.review",
        a_canceled_task,
        tick_in_the_queue,
        lambda script: script.post("reviews", **A, source=U, verdict="redo", note=WHY),
        decided,
    ),
    Action(
        "review all",
        "decision.review",
        a_canceled_task,
        lambda browser: browser.submit(page("/review/all"), value="discarded", reason=WHY),
        lambda script: script.post("reviews/all", **U, verdict="discarded", note=WHY),
        decided,
    ),
    Action(
        "accept all effects",
        "decision.effect",
        a_canceled_task,
        lambda browser: browser.submit(page("/effects/accept"), reason=WHY),
        lambda script: script.post("effects/accept", **U, note=WHY),
        decided,
    ),
    Action(
        "dismiss a match",
        "decision.dismiss-quote",
        a_canceled_task,
        lambda browser: browser.submit(page("/quote/dismiss", "a", source_agent="worker", source="u"), reason=WHY),
        lambda script: script.post("dismissals", **A, source=U, note=WHY),
        decided,
    ),
    Action(
        "set a type's policy",
        "policy.set",
        a_canceled_task,
        lambda browser: browser.submit("/policies/set?type=translation", policy="keep", reason=WHY),
        lambda script: script.post("policies", type="translation", policy="keep", note=WHY),
        lambda: (rows(Policy, "task_type", "policy", "by", "reason")(), decided()),
        role="admin",
    ),
    Action(
        "name a compensating action",
        "compensation.set",
        a_canceled_task,
        lambda browser: browser.submit("/effects/actions/set", **REFUND),
        lambda script: script.post("compensating-actions", **REFUND),
        rows(CompensatingAction, "kind", "of_agent", "to__name", "text", "by"),
        role="admin",
    ),
    Action(
        "remove a compensating action",
        "compensation.remove",
        after(an_action),
        lambda browser: browser.submit(f"/effects/actions/remove?id={CompensatingAction.objects.get().pk}"),
        lambda script: script.post("compensating-actions/remove", kind="charge"),
        rows(CompensatingAction, "kind"),
        role="admin",
    ),
    Action(
        "undo",
        "compensation.request",
        after(an_action),
        lambda browser: browser.submit(page("/effects/undo", effect=effect()), reason=WHY),
        lambda script: script.post("undos", **U, effect=effect(), note=WHY),
        sent,
    ),
    Action(
        "resume",
        "resume.request",
        a_canceled_task,
        lambda browser: browser.submit(page("/resume"), text="Be brief", reason=WHY),
        lambda script: script.post("resumes", **U, text="Be brief", note=WHY),
        sent,
    ),
    Action(
        "redo",
        "redo.request",
        after(a_completed_resume),
        lambda browser: browser.submit(page("/redo", "a"), reason=WHY),
        lambda script: script.post("redos", **A, note=WHY),
        sent,
    ),
    Action(
        "record a finding",
        "finding.record",
        a_canceled_task,
        lambda browser: browser.submit(page("/findings/new"), **FINDING),
        lambda script: script.post("findings", **U, **FINDING),
        rows(Finding, "a2a_id", "title", "broke", "steps", "check_name", "by", "evidence"),
    ),
    Action(
        "reply to a finding",
        "finding.reply",
        after(a_finding),
        lambda browser: browser.submit(f"/findings/reply?id={Finding.objects.get().pk}", verdict="worked", note=WHY),
        lambda script: script.post(f"findings/{Finding.objects.get().pk}/replies", verdict="worked", note=WHY),
        rows(Reply, "verdict", "note", "by"),
    ),
]

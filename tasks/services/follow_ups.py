"""Compensations, resumes and redos: sent through the outbox, and recorded stage by stage in the log."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

from tasks.eventlog import folding
from tasks.eventlog.record import Batch, own_event, record
from tasks.models.outbox import Attempt, Result
from tasks.queries import detail
from tasks.queries.follow_ups import latest
from tasks.queries.tasks import TaskView, views
from tasks.rules.access import Principal
from tasks.rules.events import Decision
from tasks.rules.follow_ups import ORIGIN, UNDER_WAY, stages
from tasks.rules.refusals import Refused, no_url
from tasks.rules.review import REVIEW
from tasks.rules.task import Decided, Task
from tasks.services import audit, messages
from tasks.services.decisions import next_event


class Draft(NamedTuple):
    kind: str
    subject: str
    about: str
    agent: str
    message: dict[str, Any]
    declares: Sequence[dict[str, Any]] = ()  # `consumed` bodies, recorded for the task that it starts
    settles: Sequence[str] = ()  # the subjects of the warnings that are "redone" once that task completes


def hold(principal: Principal, pk: int) -> TaskView:
    """The task, which nobody else can decide on until the transaction ends."""
    folding.lock([pk])
    if not (found := views([pk], principal.agents)):
        raise Refused("No such task is known, or its agent is outside your access.")
    return found[0]


def check(principal: Principal, task: Task, kind: str, subject: str, agent: str) -> None:
    """Raises unless a message can go to the agent now."""
    if (last := latest(task, kind, subject, None)) and last.stage in UNDER_WAY and last.busy:
        raise Refused(f"{last.decided.decision.by} has already asked for this {kind}, and it is under way.")
    if not principal.covers(agent):
        raise Refused(f"The {kind} would go to an agent outside your access.")
    if not detail.has_url(agent):
        raise Refused(str(no_url(agent)))


def send(principal: Principal, view: TaskView, draft: Draft, reason: str) -> None:
    """For a task that is held, once `check` has passed."""
    if not reason.strip():
        raise Refused("Give a reason, so that others can tell why.")
    task, earlier = view.task, stages(view.task, draft.kind, draft.subject)
    message_id = _send_again(earlier[-1], draft) if earlier else None
    if message_id is None:
        message_id = str(uuid5(NAMESPACE_URL, json.dumps([task.agent, task.id, *draft[:2], len(earlier)])))
        messages.send_message(
            draft.agent,
            draft.message,
            message_id=message_id,
            purpose=draft.kind,
            about=view.pk,
            by=principal.name,
            reason=reason,
            context={"subject": draft.subject, "declares": draft.declares, "settles": draft.settles},
        )
    told = {"agent": draft.agent, "messageId": message_id, "about": draft.about}
    record(Batch([next_event(task, Decision(draft.kind, draft.subject, "requested", principal.name, reason, told))]))
    said = f"{draft.about} Sent to {draft.agent} as message {message_id}. {reason}".strip()
    audit.log(principal, f"{draft.kind}.request", f"{task.agent}/{task.id}", said)


def _send_again(last: Decided, draft: Draft) -> str | None:
    """A message that started nothing keeps its id, in case it did arrive."""
    attempt = Attempt.objects.filter(request_id=last.decision.detail.get("messageId"), agent__name=draft.agent).first()
    same = attempt and attempt.message and draft.message.items() <= json.loads(attempt.message).items()
    return attempt.request_id if attempt and same and messages.send_again(attempt.pk) else None


def heard(attempt: Attempt, what: str) -> None:
    """Called by `dispatch`, in its transaction, when a message has "started", "ended", "answered" or "failed"."""
    [opened] = folding.lock([attempt.task_id])
    old, kind, subject = opened.task, attempt.purpose, attempt.context["subject"]
    mine = [e.decision for e in stages(old, kind, subject) if e.decision.detail.get("messageId") == attempt.request_id]
    asked, new = mine[-1], attempt.started
    reached, problem = _outcome(attempt, what)
    told = {key: asked.detail[key] for key in ("agent", "messageId", "about")}
    told |= ({"taskId": new.a2a_id} if new else {}) | ({"problem": problem} if problem else {})
    events = [next_event(old, Decision(kind, subject, reached, asked.by, asked.reason, told))]
    if new and what == "started":
        origin = {"agent": old.agent, "taskId": old.id}
        started = Task(told["agent"], new.a2a_id)
        events.append(next_event(started, Decision(ORIGIN, "", kind, asked.by, asked.reason, origin)))
        # The agent may have no reporter, and keep no history.
        events += [own_event(started.agent, started.id, {"consumed": use}) for use in attempt.context["declares"]]
    if reached == "completed":
        redone = (Decision(REVIEW, about, "redone", asked.by, asked.reason) for about in attempt.context["settles"])
        events += [next_event(old, decision) for decision in redone]
    record(Batch(events))


def _outcome(attempt: Attempt, what: str) -> tuple[str, str]:
    if what == "started":
        return "started", ""
    if attempt.started:
        state = attempt.started.state
        return ("completed", "") if state == "completed" else ("failed", f"The task that it started ended {state}.")
    if attempt.result == Result.ACCEPTED:
        return "unconfirmed", f"It started no task, so its result is not known. {attempt.detail}"
    return "unconfirmed" if attempt.delivered is None else "failed", attempt.detail

"""Undo, resume and redo. Each goes through the outbox, and its stages are recorded in the log of the old task.

They make agents do real work, so a request is sent once: if it comes again, at any later time, the function returns
False and does nothing. Another try needs a new `request_id`, or the `seen` of a new look at the task.
"""

import json
from collections.abc import Callable, Collection
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from django.db import transaction

from tasks.clock import now
from tasks.db import hints
from tasks.derived import freshness
from tasks.eventlog import folding
from tasks.eventlog.record import Batch, own_event, record
from tasks.models.agents import Agent
from tasks.models.outbox import CANCEL, Attempt, Result
from tasks.queries import compensations, redos, replacements, resumes
from tasks.queries.follow_ups import Draft
from tasks.queries.tasks import TaskView, task_named
from tasks.rules.access import Principal
from tasks.rules.events import Decision
from tasks.rules.follow_ups import COMPENSATION, ORIGIN, REDO, RESUME, stages, tries
from tasks.rules.refusals import Refused, no_url
from tasks.rules.review import REVIEW
from tasks.rules.task import Decided, Task
from tasks.services import audit
from tasks.services.cancels import EXPIRY, wakeup
from tasks.services.decisions import lock, next_event, was_requested
from tasks.services.validation import check_seen, checked_reason, checked_text, request_key
from tasks.wire.text import clean

LONGEST_TEXT = 20_000


def undo(
    principal: Principal,
    agent: str,
    task_id: str,
    effect: str,
    reason: str,
    seen: str | None = None,
    request_id: str = "",
) -> bool:
    """Sends the compensating action of one effect, which is named by its reference."""

    def draft(view: TaskView) -> Draft:
        return compensations.draft(view, compensations.plan(principal.agents, view, effect))

    return _request(principal, agent, task_id, COMPENSATION, effect, draft, reason, seen, request_id)


def resume(
    principal: Principal,
    agent: str,
    task_id: str,
    reason: str,
    text: str = "",
    artifacts: Collection[str] | None = None,
    seen: str | None = None,
    request_id: str = "",
) -> bool:
    """Starts a new task from the request and the chosen artifacts of a canceled or failed one."""
    text = checked_text(text, "text", LONGEST_TEXT, required=False)

    def draft(view: TaskView) -> Draft:
        return resumes.draft(view, resumes.plan(principal.agents, view), artifacts, text)

    chosen = None if artifacts is None else sorted(set(artifacts))
    return _request(principal, agent, task_id, RESUME, "", draft, reason, seen, request_id, text, chosen)


def redo(
    principal: Principal,
    agent: str,
    task_id: str,
    reason: str,
    text: str = "",
    seen: str | None = None,
    request_id: str = "",
) -> bool:
    """Sends a warned task's request again, against the tasks that replaced those it rested on."""
    text = checked_text(text, "text", LONGEST_TEXT, required=False)

    def draft(view: TaskView) -> Draft:
        return redos.draft(view, redos.plan(principal.agents, view), text)

    return _request(principal, agent, task_id, REDO, "", draft, reason, seen, request_id, text)


def _request(
    principal: Principal,
    agent: str,
    task_id: str,
    kind: str,
    subject: str,
    make_draft: Callable[[TaskView], Draft],
    reason: str,
    seen: str | None,
    request_id: str,
    *content: object,
) -> bool:
    principal.require("operator")
    reason, key = checked_reason(reason), request_key(principal, request_id, [kind, subject], [seen, *content])
    named = task_named(principal.agents, agent, task_id, freshness.for_answer)
    pk, same_work = named.pk, [] if kind == COMPENSATION else list(replacements.family(named))
    with transaction.atomic():
        folding.lock(same_work or [pk])
        view = lock(principal, [pk])[pk]
        task, earlier = view.task, stages(view.task, kind, subject)
        if was_requested(task, key):
            return False
        draft = make_draft(view)
        check_seen(seen, draft.seen, f"The task, or what this {kind} would send, has changed since you looked.")
        if (tried := tries(task, kind, subject)) and seen is None and not request_id:
            last = tried[-1].decision
            raise Refused(f"{last.by} has asked for this {last.kind} before. To send another, give it a new requestId.")
        message_id = _reuse_message(earlier[-1], draft) if earlier else None
        if message_id is None:
            message_id = str(uuid5(NAMESPACE_URL, json.dumps([task.agent, task.id, kind, subject, len(earlier)])))
            send_message(
                draft.agent,
                draft.message,
                message_id=message_id,
                purpose=kind,
                about=view.pk,
                by=principal.name,
                reason=reason,
                context={"subject": subject, "declares": draft.declares, "settles": [w.subject for w in draft.settles]},
            )
        sent = {"agent": draft.agent, "messageId": message_id, "about": draft.about, "request": key}
        decisions = [Decision(kind, subject, "requested", principal.name, reason, sent)] + [
            Decision(REVIEW, warning.subject, "redo", principal.name, reason, {"weight": warning.weight})
            for warning in draft.settles
            if warning.standing != "redo"
        ]
        record(Batch([next_event(task, decision) for decision in decisions]))
        # Checked last, since recording may be what sets it aside. Its state would not rule out a second request.
        if any(each.until == folding.UNFOLDED for each in folding.lock(same_work or [pk])):
            raise Refused("The task, or a resume or redo of it, is set aside after an error. Nothing was sent.")
        said = f"{draft.about} Sent to {draft.agent} as message {message_id}. {reason}".strip()
        audit.log(principal, f"{kind}.request", f"{task.agent}/{task.id}", said)
    return True


def _reuse_message(last: Decided, draft: Draft) -> str | None:
    """A message that started nothing keeps its id, in case it did arrive."""
    attempt = Attempt.objects.filter(request_id=last.decision.detail.get("messageId"), agent__name=draft.agent).first()
    same = attempt and attempt.message and draft.message.items() <= json.loads(attempt.message).items()
    return attempt.request_id if attempt and same and send_again(attempt.pk) else None


def send_message(
    agent: str,
    message: dict[str, Any],
    *,
    message_id: str,
    purpose: str,
    about: int,
    by: str,
    reason: str,
    context: dict[str, Any],
) -> Attempt:
    """Puts A2A 1.0 JSON in the outbox. A message id that is already stored stands for a repeated request."""
    to = Agent.objects.filter(name=agent).exclude(url="").first()
    if to is None:
        raise no_url(agent)
    fields = {
        "purpose": purpose,
        "agent": to,
        "task_id": about,
        "by": clean(by),
        "reason": clean(reason),
        "requested_at": now(),
        "expires_at": now() + EXPIRY,
        "message": json.dumps({**message, "messageId": message_id, "role": "ROLE_USER"}),
        "context": context,
    }
    attempt, created = Attempt.objects.get_or_create(request_id=message_id, defaults=fields)
    attempt.repeat = not created
    hints.announce([about])
    wakeup.wake_on_commit()
    return attempt


def send_again(pk: int) -> bool:
    """Reopen a message that is not known to have started anything."""
    failed = Attempt.objects.filter(pk=pk, open=False).exclude(purpose=CANCEL).exclude(result=Result.ACCEPTED)
    reopened = failed.update(
        open=True, result="", detail="", tries=0, due_at=0, expires_at=now() + EXPIRY, doubted_at=None
    )
    hints.announce(Attempt.objects.filter(pk=pk).values_list("task_id", flat=True))
    wakeup.wake_on_commit()
    return bool(reopened)


def is_latest(task: Task, attempt: Attempt) -> bool:
    """Whether nothing has asked for the same work since this message."""
    last = tries(task, attempt.purpose, attempt.context.get("subject", ""))[-1:]
    return any(entry.decision.detail.get("messageId") == attempt.request_id for entry in last)


def heard(attempt: Attempt, what: str) -> None:
    """Called by `dispatch`, in its transaction, when a message has "started", "ended", "answered" or "failed"."""
    [opened] = folding.lock([attempt.task_id])
    old, kind, subject = opened.task, attempt.purpose, attempt.context["subject"]
    mine = [e.decision for e in stages(old, kind, subject) if e.decision.detail.get("messageId") == attempt.request_id]
    asked, new = mine[-1], attempt.started
    reached, problem = _outcome(attempt, what)
    detail = {key: asked.detail[key] for key in ("agent", "messageId", "about")}
    detail |= ({"taskId": new.a2a_id} if new else {}) | ({"problem": problem} if problem else {})
    events = [next_event(old, Decision(kind, subject, reached, asked.by, asked.reason, detail))]
    if new and what == "started":
        origin = {"agent": old.agent, "taskId": old.id}
        started = Task(detail["agent"], new.a2a_id)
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
        if state == "completed":
            return state, ""
        return "canceled" if state == "canceled" else "failed", f"The task that it started ended {state}."
    if attempt.result == Result.ACCEPTED:
        return "unconfirmed", f"It started no task, so its result is not known. {attempt.detail}"
    # A refusal of the second send says nothing of the first.
    return "unconfirmed" if attempt.in_doubt else "failed", attempt.detail

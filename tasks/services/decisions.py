"""Operators' decisions. Each is an event in its task's log.

`seen` is what the caller was shown. If it is given and things have changed since, the decision is refused. Each
function returns how many decisions it recorded, which is 0 for a repeated call.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from tasks.clock import now
from tasks.derived import freshness
from tasks.derived.passages import matching
from tasks.eventlog import folding
from tasks.eventlog.record import Batch, decision_event, record
from tasks.queries import compensations, detail, reviews
from tasks.queries.decisions import KINDS, Question, dismissal, question
from tasks.queries.tasks import TaskView, task_named, views
from tasks.rules.access import Principal
from tasks.rules.effects import ACCEPT_EFFECT
from tasks.rules.events import Decision, Event
from tasks.rules.passages import DISMISS
from tasks.rules.refusals import INVALID, Refused, unknown_task
from tasks.rules.review import OPEN, REVIEW, VERDICTS, about
from tasks.rules.task import Task
from tasks.services import audit
from tasks.services.validation import check_choice, check_seen, checked_reason, request_key

MOST_AT_ONCE = 1_000


class Answer(NamedTuple):
    pk: int
    kind: str
    subject: str
    seen: str | None
    value: str  # "" takes a decision back


def decide(
    principal: Principal,
    agent: str,
    task_id: str,
    kind: str,
    subject: str,
    value: str,
    reason: str,
    seen: str | None = None,
) -> int:
    """One decision of any kind in `KINDS`."""
    view = task_named(principal.agents, agent, task_id)
    return decide_many(principal, [Answer(view.pk, kind, subject, seen, value)], reason)


def review(
    principal: Principal,
    agent: str,
    task_id: str,
    source: tuple[str, str],
    verdict: str,
    reason: str,
    seen: str | None = None,
) -> int:
    """A verdict on a task's warning about `source`, which is an agent and a task id."""
    task = task_named(principal.agents, *source).task
    return decide(principal, agent, task_id, REVIEW, about(task.agent_first_name, task.id), verdict, reason, seen)


def decide_many(principal: Principal, answers: Sequence[Answer], reason: str, key: str = "") -> int:
    """Records them all, or none. `key` is stored with each, so that the request can be recognized if it comes again."""
    principal.require("operator")
    reason = checked_reason(reason, required=any(given.kind != REVIEW for given in answers))
    if len(answers) > MOST_AT_ONCE:
        raise Refused(f"At most {MOST_AT_ONCE:,} decisions can be made at once.")
    freshness.for_answer()
    with transaction.atomic():
        found, events = lock(principal, [given.pk for given in answers]), []
        for given in dict.fromkeys(answers):
            task, asked = found[given.pk].task, question(found[given.pk], given.kind, given.subject)
            if given.value not in KINDS[given.kind].choices:
                raise Refused(f"That is not a choice for {asked.about}.", INVALID)
            if given.value == asked.value:
                continue
            _check_answer(task, asked, given)
            stored = asked.evidence | ({"request": key} if key else {})
            decision = Decision(given.kind, given.subject, given.value, principal.name, reason, stored)
            events.append(next_event(task, decision))
            _audit(principal, task, decision, asked.about)
        if events:
            record(Batch(events))
    return len(events)


def review_all(
    principal: Principal,
    agent: str,
    task_id: str,
    verdict: str,
    reason: str,
    seen: str | None = None,
    request_id: str = "",
) -> int:
    """One verdict on every open dependent of a task."""
    principal.require("operator")
    check_choice(verdict, "verdict", VERDICTS)
    scope = principal.agents
    changed = "The open dependents, or what is known about them, have changed since you looked."
    source = task_named(scope, agent, task_id, freshness.for_answer)
    pk, waiting = source.pk, reviews.waiting(source.pk, scope)
    # A discard reopens the warnings below it, and a repeated call must not go on to discard those.
    key = request_key(principal, request_id, [source.task.agent_first_name, task_id], [verdict, reason, seen])
    if reviews.was_requested(pk, scope, key):
        return 0
    if not waiting.dependents:
        raise Refused("No dependent of this task is open.")
    check_seen(seen, waiting.seen, changed)
    decided = 0
    for start in range(0, len(waiting.dependents), MOST_AT_ONCE):
        freshness.for_answer()
        shown = {then.pk: then for then in waiting.dependents[start : start + MOST_AT_ONCE]}
        found = reviews.dependents(pk, list(shown), scope)
        # What this call has discarded already adds to the evidence against the rest.
        grown = OPEN if start and verdict == "discarded" else ()
        if len(found) != len(shown) or not all(
            warning.standing in (verdict, *grown) or shown[view.pk] == (view.pk, warning.standing, warning.weight)
            for view, warning in found
        ):
            raise Refused(f"{decided:,} were decided. {changed} Look again." if decided else f"{changed} Look again.")
        answers = [Answer(v.pk, REVIEW, w.subject, question(v, REVIEW, w.subject).seen, verdict) for v, w in found]
        decided += decide_many(principal, answers, reason, key)
    return decided


def accept_effects(
    principal: Principal, agent: str, task_id: str, reason: str, seen: str | None = None, request_id: str = ""
) -> int:
    """Accepts a task's open effects: the oldest `MOST_AT_ONCE`, if there are more."""
    principal.require("operator")
    pk = task_named(principal.agents, agent, task_id, freshness.for_answer).pk
    references, current = compensations.open_effects(pk)
    view = task_named(principal.agents, agent, task_id)  # Read last, so that it holds whatever closed an effect.
    key = request_key(principal, request_id, [ACCEPT_EFFECT], [reason, seen])
    if was_requested(view.task, key):
        return 0
    if not references:
        raise Refused("No effect of this task is open.")
    check_seen(seen, current, "The task's open effects have changed since you looked.")
    answers = [
        Answer(pk, ACCEPT_EFFECT, reference, question(view, ACCEPT_EFFECT, reference).seen, "accepted")
        for reference in references[:MOST_AT_ONCE]
    ]
    return decide_many(principal, answers, reason, key)


def dismiss_quote(
    principal: Principal, agent: str, task_id: str, source: tuple[str, str], dismissed: bool, reason: str
) -> int:
    """Says that a task does not quote `source` though their words match, or takes that back."""
    principal.require("operator")
    reason, scope = checked_reason(reason), principal.agents
    pk, quoted = task_named(scope, agent, task_id).pk, task_named(scope, *source, freshness.for_answer)
    subject = about(quoted.task.agent_first_name, quoted.task.id)
    named = {"agent": quoted.task.agent, "taskId": quoted.task.id}
    with transaction.atomic():
        task = lock(principal, [pk])[pk].task
        if not dismissed and subject not in task.decided(DISMISS):
            raise Refused("This match is not dismissed.")
        if dismissed == bool(dismissal(task, quoted.task)):
            return 0
        edge = detail.edges_from(pk, {quoted.pk}, scope).get(quoted.pk)
        if dismissed and not (edge and edge.quoted):
            raise Refused("The task is not known to quote that one.")
        decision = Decision(DISMISS, subject, "dismissed" if dismissed else "", principal.name, reason, named)
        record(Batch([next_event(task, decision)]))
        matching.mark([pk])
        _audit(principal, task, decision, f"the match with {quoted.task.agent}/{quoted.task.id}")
    freshness.for_answer()  # A page compares no text itself, so it would go on showing the match.
    return 1


def lock(principal: Principal, pks: Sequence[int]) -> dict[int, TaskView]:
    """Reads tasks, and keeps others from changing them until the transaction ends."""
    folding.lock(wanted := list(set(pks)))
    found = {view.pk: view for view in views(wanted, principal.agents)}
    if len(found) != len(wanted):
        raise unknown_task()
    return found


def was_requested(task: Task, key: str) -> bool:
    return any(decision.detail.get("request") == key for _, decision in task.decisions)


def next_event(task: Task, decision: Decision) -> Event:
    """Timed after the task's other decisions, even if this process's clock is behind."""
    event = decision_event(task.agent, task.id, decision)
    event.at = max([now(), *(at + 1 for at, _ in task.decisions[-1:])])
    return event


def _check_answer(task: Task, asked: Question, given: Answer) -> None:
    if given.seen is None or given.seen == asked.seen:
        return
    if asked.version and given.seen.partition("/")[0] != str(asked.version):
        by = task.decided(given.kind)[given.subject].decision.by
        raise Refused(f"{by} has decided on {asked.about} since you looked. Look again before you change it.")
    raise Refused(f"What is known about {asked.about} has changed since you looked. Look again.")


def _audit(principal: Principal, task: Task, decision: Decision, what: str) -> None:
    said = f"{what}: {decision.value or 'taken back'}. {decision.reason}".strip()
    audit.log(principal, f"decision.{decision.kind}", f"{task.agent}/{task.id}", said)

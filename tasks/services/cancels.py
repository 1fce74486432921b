"""Requesting cancels. Each request is an event and a row of the outbox, stored together before anything is sent.

A `key` names one form or one API call. The same key again requests nothing more, however much later it comes.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from django.db import transaction

from tasks.clock import now
from tasks.db import hints
from tasks.db.sql import Columns
from tasks.db.wakeup import Wakeup
from tasks.derived import freshness
from tasks.derived.passages import matching
from tasks.eventlog import folding
from tasks.eventlog.record import Batch, decision_event, own_event, record
from tasks.models.bulk import BulkCancel, Target
from tasks.models.log import TaskRow
from tasks.models.outbox import CANCEL, Attempt
from tasks.queries.cancels import all_named, related
from tasks.queries.tasks import task_named
from tasks.queries.visibility import visible_to
from tasks.rules import lifecycle
from tasks.rules.access import Principal, Scope
from tasks.rules.events import Decision, Event
from tasks.rules.refusals import UNREACHABLE, Refused, no_task, no_url, task_ended, unknown_task
from tasks.rules.targets import Handled, Role
from tasks.rules.task import ASKED_AGAIN, Task
from tasks.rules.units import SECOND
from tasks.services import audit, tracking
from tasks.services.validation import check_seen, checked_reason
from tasks.wire.text import clean

EXPIRY = 600 * SECOND  # Sent any later, a request would surprise whoever made it.
MOST_TARGETS = 20_000
_BATCH = 250  # A transaction of this many tasks keeps other writers waiting only briefly.
_TARGETS = Columns(Target, "bulk_id task_id role handled")

wakeup = Wakeup()


class Requested(NamedTuple):
    stored: Attempt | BulkCancel  # a bulk cancel if there was more than one task
    repeat: bool
    behind: bool = False  # the links between tasks were not up to date, so some tasks may have been missed


def request_cancel(
    principal: Principal, agent: str, task_id: str, reason: str, key: str = "", others: Mapping[int, Role] | None = None
) -> Requested:
    """Ask for one task to be canceled, and `others` with it. It waits for nothing but the database."""
    principal.require("operator")
    reason, key = checked_reason(reason, required=False), clean(key)
    pk = task_named(principal.agents, agent, task_id).pk
    # A form that was sent once stands as it was, whatever is ticked the second time.
    if (key and _is_bulk(key)) or (others and not _is_single(key, pk)):
        targets: dict[int, Role] = {pk: "task", **(others or {})}
        return request_bulk_cancel(principal, targets, reason, key, "A task, and others that were chosen with it")
    with transaction.atomic():
        outcome = store_requests(principal, [pk], reason, key).get(pk) or unknown_task()
    if isinstance(outcome, Refused):
        raise outcome
    return Requested(outcome, outcome.repeat)


def request_with_related(
    principal: Principal, agent: str, task_id: str, reason: str, roles: Sequence[Role], request_id: str, seen: str
) -> Requested:
    """Ask for a task to be canceled with its running delegates, its running dependents, both or neither."""
    principal.require("operator")
    if not roles:
        return request_cancel(principal, agent, task_id, reason, request_id and _key(principal, request_id))
    pk = task_named(principal.agents, agent, task_id).pk
    key = _key(principal, pk, request_id or [reason, roles])
    if _is_bulk(key) or _is_single(key, pk):
        return request_cancel(principal, agent, task_id, reason, key)
    behind = not freshness.for_cancel() or ("dependent" in roles and matching.behind())
    found = related(pk, principal.agents)
    check_seen(seen or None, found.seen, "Its running delegates or dependents have changed since you looked.")
    running = {"delegate": found.delegates.pks, "dependent": found.dependents.pks}
    others = {other: role for role in roles for other in running[role]}
    return request_cancel(principal, agent, task_id, reason, key, others)._replace(behind=behind)


def request_named(principal: Principal, names: Sequence[tuple[str, str]], reason: str, request_id: str) -> Requested:
    """A bulk cancel of each (agent, task id). With no `request_id`, the same call is new only if it would send more."""
    principal.require("operator")
    pks = all_named(principal.agents, names)
    key = f"{principal.sender} {clean(request_id)}" if request_id else _key(principal, sorted(pks), reason)
    if not request_id and _would_send_again(key):
        key = ""
    return request_bulk_cancel(principal, dict.fromkeys(pks, "selected"), reason, key, "Named in the API")


def request_bulk_cancel(
    principal: Principal, targets: Mapping[int, Role], reason: str, key: str, chosen: str
) -> Requested:
    """The set is stored first, and never grows. A known key only finishes what an interruption left of its set."""
    principal.require("operator")
    check_size(len(targets))
    facts = {"by": principal.name, "reason": checked_reason(reason, required=False), "chosen": clean(chosen)}
    key = key or str(uuid.uuid4())
    with transaction.atomic():
        bulk, new = BulkCancel.objects.get_or_create(key=key, defaults=facts | {"requested_at": now()})
        if new:
            if len(_visible(principal.agents, targets)) < len(targets):
                raise Refused("Some of these tasks are no longer within your access, so nothing was requested.")
            _TARGETS.insert([(bulk.pk, pk, role, "") for pk, role in targets.items()])
            audit.log(principal, "cancel.many", str(bulk.pk), {"tasks": len(targets), "reason": bulk.reason})
    left = list(bulk.targets.filter(handled="").order_by("pk").values_list("task_id", flat=True))
    for start in range(0, len(left), _BATCH):
        _request_targets(principal, bulk, _visible(principal.agents, left[start : start + _BATCH]))
    return Requested(bulk, repeat=not new)


def check_size(count: int) -> None:
    if count > MOST_TARGETS:
        raise Refused(f"At most {MOST_TARGETS:,} cancels can be requested at once. Choose fewer tasks.")


@transaction.atomic
def _request_targets(principal: Principal, bulk: BulkCancel, pks: list[int]) -> None:
    handled: dict[Handled, list[int]] = defaultdict(list)
    for pk, outcome in store_requests(principal, pks, bulk.reason, bulk.key).items():
        if isinstance(outcome, Refused):
            handled["no_url" if outcome.status == UNREACHABLE else "ended_first"].append(pk)
        else:
            handled["requested"].append(pk)
    for how, some in handled.items():
        bulk.targets.filter(task__among=some, handled="").update(handled=how)
    hints.announce(pks)


def store_requests(principal: Principal, pks: list[int], reason: str, key: str) -> dict[int, Attempt | Refused]:
    """Runs inside a transaction. An open attempt, or one with this key, is returned in place of a new one."""
    locked = folding.lock(pks)  # Two people at once take turns here, and the second finds the attempt of the first.
    earlier = list(Attempt.objects.filter(task__among=pks, purpose=CANCEL))
    same_key = {attempt.task_id: attempt for attempt in earlier if key and attempt.nonce == key}
    still_open = {attempt.task_id: attempt for attempt in earlier if attempt.open}
    at, by = now(), clean(principal.name)
    outcomes: dict[int, Attempt | Refused] = {}
    new: list[Attempt] = []
    events: list[Event] = []
    for pk, agent, task in ((each.pk, each.agent, each.task) for each in locked):
        if repeated := same_key.get(pk) or (task.ended_at is None and still_open.get(pk)):
            repeated.repeat, outcomes[pk] = True, repeated
            if pk not in same_key and _is_new_reason(task, repeated, by, reason):
                again = Decision(ASKED_AGAIN, repeated.request_id, "hurried", by, reason)
                events.append(decision_event(agent.name, task.id, again))
                audit.log(principal, "cancel.again", f"{agent.name}/{task.id}", reason)
        elif task.ended_at is not None:
            outcomes[pk] = task_ended(task.state)
        elif task.is_bare_message:
            outcomes[pk] = no_task()
        elif not agent.url:
            outcomes[pk] = no_url(agent.name)
        else:
            request_id = str(uuid.uuid4())
            outcomes[pk] = attempt = Attempt(request_id=request_id, agent=agent, task_id=pk, nonce=key or None)
            attempt.by, attempt.reason, attempt.requested_at, attempt.expires_at = by, reason, at, at + EXPIRY
            new.append(attempt)
            events.append(own_event(agent.name, task.id, {"cancelRequest": {"by": by, "reason": reason}}, request_id))
            if lifecycle.is_stopped(task):
                tracking.set_stopped(agent, task.id, False, by, "A cancel was requested again.")
            audit.log(principal, "cancel.request", f"{agent.name}/{task.id}", reason)
    if renewed := [attempt.pk for pk, attempt in still_open.items() if pk not in same_key]:
        Attempt.objects.filter(pk__among=renewed, open=True).update(expires_at=at + EXPIRY)
    if events:
        record(Batch(events, received=at))
        Attempt.objects.bulk_create(new)
    if backing_off := [attempt.pk for attempt in still_open.values() if attempt.due_at > at]:
        Attempt.objects.filter(pk__among=backing_off).update(due_at=0)
    wakeup.wake_on_commit()
    return outcomes


def _is_new_reason(task: Task, attempt: Attempt, by: str, reason: str) -> bool:
    """Whether it adds to what is kept with an open request."""
    kept = {(d.by, d.reason) for _, d in task.decisions if (d.kind, d.subject) == (ASKED_AGAIN, attempt.request_id)}
    return bool(reason) and (by, reason) not in {(attempt.by, attempt.reason), *kept}


def _key(principal: Principal, *call: object) -> str:
    return sha256(json.dumps([principal.sender, *call]).encode()).hexdigest()


def _is_bulk(key: str) -> bool:
    return BulkCancel.objects.filter(key=key).exists()


def _is_single(key: str, pk: int) -> bool:
    return Attempt.objects.filter(task=pk, nonce=key).exists()


def _would_send_again(key: str) -> bool:
    """Whether this bulk cancel has a task that was dealt with, still runs, and has no open request now."""
    targets = Target.objects.filter(bulk__key=key, task__ended_at=None).exclude(handled="").exclude(task__agent__url="")
    return targets.exclude(task__in=Attempt.objects.filter(open=True, purpose=CANCEL).values("task")).exists()


def _visible(scope: Scope, pks: Collection[int]) -> list[int]:
    return list(visible_to(scope, TaskRow.objects).filter(pk__among=pks).values_list("pk", flat=True))

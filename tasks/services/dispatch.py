"""The sender's side of the outbox: claiming what is due, and recording what came back."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet

from tasks.clock import now
from tasks.db import hints, leases
from tasks.eventlog import folding, undelivered
from tasks.eventlog.record import Batch, record, undelivered_requests
from tasks.models.agents import Agent
from tasks.models.derived import MessageRow
from tasks.models.log import TaskRow
from tasks.models.outbox import ANSWERED, CANCEL, UNCONFIRMED, Attempt, Result
from tasks.rules.follow_ups import REDO, RESUME, rivals
from tasks.rules.units import SECOND
from tasks.services import follow_ups, tracking
from tasks.services.cancels import EXPIRY

_LONGEST_PAUSE = 15 * SECOND
_AT_ONCE = 500
_LOOKED_FOR = 3600 * SECOND  # after a message was given up, among the tasks that other sources tell of


class Claim(NamedTuple):
    attempt: Attempt
    agent: Agent
    task_id: str
    others_waiting: bool  # more requests to this agent are due


class Found(NamedTuple):
    """The task that a message in doubt did start."""

    attempt: Attempt
    task_id: str
    snapshot: Batch | None = None  # None if the task is known already


def has_work() -> bool:
    return Attempt.objects.filter(open=True).exists()


def claim(owner: str, in_flight: Mapping[int, int], most: int) -> list[Claim]:
    """Take what is due, up to `most` in flight for each agent. The owner must hold a lease."""
    if _close_obsolete(owner) == _AT_ONCE:  # There may be more, and they must not be sent.
        return []
    due = _unclaimed(owner).filter(due_at__lte=now())
    agents = Agent.objects.filter(pk__among=set(due.values_list("agent_id", flat=True).distinct()))
    claims = []
    for agent in agents:
        if (room := most - in_flight.get(agent.pk, 0)) <= 0:
            continue
        with transaction.atomic():
            waiting = due.filter(agent=agent).select_for_update(skip_locked=True).order_by("due_at", "pk")
            found = list(waiting[: room + 1])
            taken = Attempt.objects.filter(pk__among=[attempt.pk for attempt in found[:room]])
            # Its last owner died, before or after sending it.
            taken.exclude(owner="").update(in_doubt=True, doubted_at=now())
            taken.update(owner=owner, tries=F("tries") + 1, sent_at=now())
            attempts = list(taken.annotate(a2a_id=F("task__a2a_id")).order_by("pk"))
            hints.announce(attempt.task_id for attempt in attempts)
        claims += [Claim(attempt, agent, attempt.a2a_id, len(found) > room) for attempt in attempts]
    return claims


def is_wanted(attempt: Attempt) -> bool:
    """Whether a claimed cancel is still to be sent: it was not withdrawn or taken over, and its task has not ended."""
    return Attempt.objects.filter(pk=attempt.pk, open=True, owner=attempt.owner, task__ended_at=None).exists()


def after_the_end(attempt: Attempt) -> tuple[str, str]:
    """The result and detail of a cancel that is not sent, or not again, because its task has ended."""
    if attempt.in_doubt:
        return Result.NO_ANSWER, "No answer was recorded, and the task has ended since."
    return Result.UNNEEDED, f"The task ended before the request could be delivered.{_last_try(attempt)}"


def finish(attempt: Attempt, result: str, detail: str, again: bool = False, sent: bool = True) -> None:
    """Record the outcome of a try, unless the claim was lost meanwhile: it is then another's to record."""
    with transaction.atomic(), _noting_undelivered([attempt.task_id] if attempt.purpose == CANCEL and not sent else []):
        mine = Attempt.objects.select_for_update().filter(pk=attempt.pk, open=True, owner=attempt.owner).first()
        if mine is None:
            _resolve_doubt(attempt, result, detail, sent)
            return
        mine.in_doubt |= result == Result.NO_ANSWER
        if not (sent or mine.in_doubt):
            mine.sent_at = None
        if again:
            mine.result, mine.detail, mine.owner = result, detail, ""
            mine.due_at = now() + min(SECOND << min(mine.tries - 1, 10), _LONGEST_PAUSE)
            mine.save()
            hints.announce([mine.task_id])
        else:
            _close(mine, result, detail)


def _resolve_doubt(attempt: Attempt, result: str, detail: str, sent: bool) -> None:
    """A cancel that was withdrawn during this try was closed as one that may have arrived. Now that may be known."""
    closed = Attempt.objects.filter(pk=attempt.pk, purpose=CANCEL, open=False, tries=attempt.tries)
    closed = closed.filter(result=Result.NO_ANSWER, detail__startswith=tracking.WITHDRAWN)
    if not sent and not attempt.in_doubt:
        closed.update(in_doubt=False, sent_at=None, result=Result.UNNEEDED, detail=tracking.withdrawn(in_doubt=False))
    elif sent and result in ANSWERED:
        detail = f"It was already on its way when tracking was stopped. {detail}"
        closed.update(in_doubt=attempt.in_doubt, result=result, detail=detail, answered_at=now())
    hints.announce([attempt.task_id])


@contextmanager
def _noting_undelivered(pks: Collection[int]) -> Iterator[None]:
    """A task may end during a try, and only the try's result says whether a request reached its agent."""
    tasks = folding.lock(pks) if pks else []  # Tasks are locked before rows of the outbox everywhere.
    yield
    if notes := undelivered_requests(tasks):
        record(Batch(notes))


def note_undelivered() -> None:
    """For tasks that ended under a release that did not note it."""
    pks = undelivered.blamed_wrongly()
    for start in range(0, len(pks), _AT_ONCE):
        with transaction.atomic():
            if notes := undelivered_requests(folding.lock(pks[start : start + _AT_ONCE])):
                record(Batch(notes))


def doubt_message(attempt: Attempt, detail: str) -> None:
    """Record a send that may have arrived. The next tries only look for its task."""
    with transaction.atomic():
        mine = Attempt.objects.filter(pk=attempt.pk, open=True, owner=attempt.owner)
        mine.update(doubted_at=now(), tries=1)
        finish(attempt, Result.NO_ANSWER, detail, again=True)


def doubted_messages(attempt: Attempt) -> list[Attempt]:
    """Those that may have started the same work at this agent: itself, and earlier ones of another wording."""
    earlier = Attempt.objects.filter(
        UNCONFIRMED, task=attempt.task_id, agent=attempt.agent_id, purpose__in=rivals(attempt.purpose)
    )
    subject = attempt.context.get("subject")
    return [attempt] * attempt.in_doubt + [other for other in earlier if other.context.get("subject") == subject]


def postpone(attempt: Attempt, seconds: float) -> None:
    """The agent asked for a pause. If the request is to be tried again, no process does so before its end."""
    until = now() + int(seconds * SECOND)
    Attempt.objects.filter(pk=attempt.pk, open=True, owner="", due_at__lt=until).update(due_at=until)


def accept_message(attempt: Attempt, answer: Batch, detail: str) -> None:
    """Record the agent's answer, and the task that it names. A known answer counts even if the claim was lost."""
    (event,) = answer.events
    named = event.task_id  # Recording gives an id to a reply that has spend and no task.
    answer.lacked = attempt.requested_at  # Nothing came of the message before that, whatever the agent's clock says.
    with transaction.atomic():
        record(answer)
        _accept(attempt, named or "", detail)


def accept_found(found: Found, sending: Attempt | None = None) -> None:
    """Record the task that a message turned out to have started. `sending` was about to ask for the same work."""
    with transaction.atomic():
        if found.snapshot:
            found.snapshot.lacked = found.attempt.requested_at
            record(found.snapshot)
        folding.lock([found.attempt.task_id])
        if sending and sending.pk != found.attempt.pk:
            finish(sending, Result.UNNEEDED, "An earlier request had started the work, so this one was not sent.")
        _accept(found.attempt, found.task_id, "The agent started a task, though its answer was lost.")


def _accept(attempt: Attempt, task_id: str, detail: str) -> None:
    mine = Attempt.objects.select_for_update().filter(pk=attempt.pk).exclude(result=Result.ACCEPTED).first()
    if mine is None:
        return
    mine.open, mine.owner, mine.message = False, "", ""
    mine.result, mine.detail, mine.answered_at = Result.ACCEPTED, detail, now()
    mine.started = TaskRow.objects.filter(agent=mine.agent_id, a2a_id=task_id).first()
    mine.awaits_end = mine.started is not None
    mine.save()
    if mine.started:
        tracking.keep_following(mine.agent_id, mine.started.a2a_id)
    follow_ups.heard(mine, "started" if mine.started else "answered")
    hints.announce([mine.task_id])


def confirm_late() -> None:
    """Link messages that were given up to their tasks, if a reporter, a push or a poll has shown those since."""
    for attempt in Attempt.objects.filter(UNCONFIRMED, answered_at__gte=now() - _LOOKED_FOR).defer("message"):
        if task_id := task_with_message(attempt):
            with transaction.atomic():
                [opened] = folding.lock([attempt.task_id])
                if follow_ups.is_latest(opened.task, attempt):  # Else the page follows the one that came after it.
                    accept_found(Found(attempt, task_id))


def task_with_message(attempt: Attempt) -> str | None:
    """The task that another source has shown to hold this message."""
    since = TaskRow.objects.filter(agent=attempt.agent_id, last_at__gte=attempt.requested_at - EXPIRY).values("pk")
    holders = MessageRow.objects.filter(task__in=since, message_id=attempt.request_id)
    # Frameworks copy a context's messages into its later tasks.
    return holders.order_by("task").values_list("task__a2a_id", flat=True).first()


def ended_messages() -> list[int]:
    """Messages that started a task whose end has yet to be passed on."""
    return list(Attempt.objects.filter(awaits_end=True, started__ended_at__isnull=False).values_list("pk", flat=True))


def conclude_message(pk: int) -> None:
    """Record the end of the task that a message started."""
    with transaction.atomic():
        attempt = Attempt.objects.get(pk=pk)
        # Tasks are locked before rows of the outbox everywhere, and this records events of these two.
        pks = [pk for pk in (attempt.task_id, attempt.started_id) if pk is not None]
        tasks = TaskRow.objects.filter(pk__in=pks).order_by("agent_id", "a2a_id")
        list(tasks.select_for_update().values_list("pk"))
        if Attempt.objects.filter(pk=pk, awaits_end=True).update(awaits_end=False):
            attempt.awaits_end = False
            follow_ups.heard(attempt, "ended")
            hints.announce([attempt.task_id])


def abandon(detail: str) -> None:
    """Close every open request as one that may have arrived. Runs inside a transaction."""
    for attempt in Attempt.objects.filter(open=True):
        attempt.in_doubt = True
        _close(attempt, Result.EXPIRED, detail)


def _unclaimed(owner: str) -> QuerySet[Attempt]:
    return Attempt.objects.filter(open=True).exclude(owner=owner).exclude(owner__in=leases.living_owners())


def _close_obsolete(owner: str) -> int:
    """Those that have expired, and cancels of tasks that have ended meanwhile. Returns how many it closed."""
    ended = Attempt.objects.filter(open=True, purpose=CANCEL, task__ended_at__isnull=False).values("pk")
    obsolete = _unclaimed(owner).filter(Q(expires_at__lt=now()) | Q(pk__in=ended))
    if not obsolete.exists():
        return 0
    with transaction.atomic():
        closing = list(obsolete.select_for_update(skip_locked=True)[:_AT_ONCE])
        for attempt in closing:
            attempt.in_doubt |= bool(attempt.owner)
            if attempt.purpose != CANCEL or TaskRow.objects.filter(pk=attempt.task_id, ended_at=None).exists():
                fate = "It is not known whether it arrived" if attempt.in_doubt else "It never reached the agent"
                _close(attempt, Result.EXPIRED, f"{fate}, and it will not be sent again.{_last_try(attempt)}")
            else:
                _close(attempt, *after_the_end(attempt))
    return len(closing)


def _last_try(attempt: Attempt) -> str:
    return f" At the last try: {attempt.detail}" if attempt.detail else ""


def _close(attempt: Attempt, result: str, detail: str) -> None:
    attempt.open, attempt.owner, attempt.result, attempt.detail, attempt.answered_at = False, "", result, detail, now()
    erased = TaskRow.objects.filter(pk=attempt.task_id, erased_at__isnull=False)
    if attempt.purpose in (RESUME, REDO) and erased.exists():
        attempt.message = ""  # The erasure spared it only while it was waiting to be sent.
    attempt.save()
    hints.announce([attempt.task_id])
    if attempt.purpose != CANCEL and result != Result.ACCEPTED:
        follow_ups.heard(attempt, "failed")

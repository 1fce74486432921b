"""(task so far, event) → task. Events are applied in order of time, ties in order of arrival."""

from tasks.rules import artifacts, flights, lifecycle, links, liveness, messages, overlaps, sources, spend
from tasks.rules.events import (
    Body,
    Call,
    CallsSeen,
    CancelRequest,
    Chunk,
    Consumed,
    Decision,
    Delegated,
    Effect,
    Event,
    Gap,
    Message,
    NotFound,
    Snapshot,
    Spend,
    Status,
    StreamClosed,
)
from tasks.rules.task import Decided, Task
from tasks.rules.trail import Trail
from tasks.rules.units import Time


def apply(task: Task, event: Event, trail: Trail) -> None:
    """Fold one timed event into the task, in place."""
    at, body = event.at, event.body
    assert at is not None
    task.step += 1
    if type(body) is Decision:  # Not the task's own activity.
        task.decisions.append(Decided(at, body))
        lifecycle.void_window(task)
        trail.notable = True
        return
    if type(body) is NotFound:
        liveness.not_found(task, at, trail)
        return
    if task.first_at is None:
        task.first_at = at
        trail.notable = True
    task.last_at = task.sources[event.source] = at
    task.context_id = task.context_id or event.context_id
    task.signed_in = task.signed_in or event.caller
    task.trace_id = task.trace_id or event.trace_id
    if type(body) is Chunk and artifacts.is_pushed_again(task, body, event):
        return
    state, before = task.state, liveness.progress(task, event)
    _apply_fact(task, body, event, at, trail)
    for fact in event.carried:
        _apply_fact(task, fact, event, at, trail)
    if state != task.state == "completed":
        artifacts.complete(task)
    liveness.heard(task, event, at, state, before, trail)
    if task.calls is not None:
        flights.give_up(task, task.calls, at, trail)
        overlaps.release(task, task.calls, trail)


def _apply_fact(task: Task, fact: Body, event: Event, at: Time, trail: Trail) -> None:
    if task.requests or task.ended_at is not None:  # What a cancel cost is derived too.
        trail.notable |= type(fact) is not Chunk
    match fact:
        case Chunk():
            artifacts.update(task, fact, event, at, trail)
        case Spend():
            fact = spend.as_read(fact, event.terms)
            if fact.counter is not None or sources.counts(task, fact, event):
                overlaps.add(task, fact, event, at, trail)
        case Call():
            flights.report(task, fact, event, at, trail)
        case CallsSeen():
            flights.seen(task, trail)
        case Status():
            lifecycle.set_state(task, fact, event, at, trail)
        case Snapshot():
            task.own_type = task.own_type or fact.task_type
            artifacts.reconcile(task, fact, at, trail)
            lifecycle.set_state(task, fact, event, at, trail)
        case Message():
            messages.add(task, fact, event, at, trail)
        case CancelRequest():
            lifecycle.request_cancel(task, fact, at, trail)
        case Consumed():
            links.declare(task, fact, at, trail)
        case Delegated():
            links.delegate(task, fact, task.earliest if messages.is_under_way(task, event) else at, trail)
        case Effect():
            if sources.counts(task, fact, event):
                _add_effect(task, fact, at, trail)
        case StreamClosed():
            task.stream_closed_at = at
            artifacts.interrupt(task, event)
            flights.lose_sight(task, event, trail)
            trail.notable = True
        case Gap():
            task.dropped += fact.events
            artifacts.interrupt(task, event)
            flights.lose_sight(task, event, trail)


def _add_effect(task: Task, effect: Effect, at: Time, trail: Trail) -> None:
    task.effects += 1
    trail.effects.append((task.step, at, effect))
    trail.notable = True
    if not effect.noop and effect.compensates is None:
        lifecycle.note_activity(task, "effect", at, trail)

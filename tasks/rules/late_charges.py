"""Enters a late charge into a folded task, where the events after it would have had the same effect either way."""

from tasks.rules import meters, overlaps, spend
from tasks.rules.events import OTLP, POLL, REPLY, Event, Spend
from tasks.rules.task import Counter, Ledger, Task
from tasks.rules.trail import Trail


def fits(task: Task, event: Event) -> bool:
    """Whether `add` gives what folding again would, provided that the event's source was heard before it."""
    body, at = event.body, event.at
    if type(body) is not Spend or at is None or event.id is None or event.carried or event.source == OTLP:
        return False
    reading = spend.as_read(body, event.terms)
    if reading.counter is not None or reading.meter is not None or reading.per_call or task.calls is not None:
        return False  # Such reports change what later ones add.
    rise = meters.read(Counter(), reading, event.terms)
    told = ((event.context_id, task.context_id), (event.caller, task.signed_in), (event.trace_id, task.trace_id))
    polled = max(task.sources.get(POLL, at), task.sources.get(REPLY, at))
    return (
        all(new in (None, known) for new, known in told)
        and (rise.amount is None or rise.currency == next(iter(task.ledgers), None))
        and not (rise.unpriced and (task.counters or task.meters))  # A later reading may have paid for tokens.
        and at != task.requested_at
        and (task.requested_at is not None or not task.requests)  # Else its window was voided.
        and (task.ended_at is None or at < task.ended_at)
        and not task.lost_step
        and task.quiet_since is not None
        and at < task.quiet_since
        and (task.ended_at is not None or polled < task.quiet_since)  # What is news in a poll depends on the spend.
    )


def add(task: Task, event: Event, step: int, trail: Trail) -> None:
    """`step` is the one to give its row, which sorts it among the others."""
    body, at = event.body, event.at
    assert type(body) is Spend and at is not None
    then = Task(task.agent, task.id, step=step)
    if task.requested_at is not None and task.requested_at < at:
        then.requested_at = task.requested_at
    overlaps.add(then, spend.as_read(body, event.terms), event, at, trail)

    for currency, ledger in then.ledgers.items():
        _merge(task.ledgers[currency], ledger)
    if then.unpriced is not None:
        task.unpriced = task.unpriced or Ledger()
        _merge(task.unpriced, then.unpriced)
    if then.tokens is not None:
        task.tokens = then.tokens if task.tokens is None else task.tokens.plus(then.tokens)
    if then.early and all(early.at <= at for early in task.early):
        task.early = then.early
    task.sources[event.source] = max(at, task.sources[event.source])
    task.step += 1
    task.quiet_step += 1
    trail.notable = True


def _merge(ledger: Ledger, one: Ledger) -> None:
    ledger.total += one.total
    ledger.window += one.window
    ledger.uncertain += one.uncertain
    ledger.window_reported |= one.window_reported
    if one.latest is not None and (ledger.latest is None or one.latest > ledger.latest):
        ledger.latest, ledger.latest_moments, ledger.latest_spans = one.latest, 0, 0
    if one.latest == ledger.latest:
        ledger.latest_moments += one.latest_moments
        ledger.latest_spans += one.latest_spans

"""Charges, and where each falls against the cancel window."""

from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from tasks.rules import meters
from tasks.rules.events import CALLS, OTLP, Event, Snapshot, Spend, Terms
from tasks.rules.lifecycle import note_activity
from tasks.rules.task import Counter, Ledger, Rise, Task, Window
from tasks.rules.trail import Charge, Trail
from tasks.rules.units import SECOND, Money, Time

PartName: TypeAlias = Literal["before", "window", "after", "uncertain"]

_LONG_AFTER = 10 * SECOND


class Parts(NamedTuple):
    """None where a part is not known, or the task has no window."""

    total: Money
    before: Money | None = None
    window: Money | None = None
    after: Money | None = None
    uncertain: Money | None = None


def part_of(start: Time, end: Time, window: Window) -> PartName:
    if window.end is not None and start >= window.end and end > window.end:
        return "after"
    if window.start is None:
        return "uncertain"
    if end < window.start:
        return "before"
    inside = start >= window.start and (window.end is None or end <= window.end)
    return "window" if inside else "uncertain"


def parts(ledger: Ledger, window: Window | None) -> Parts:
    if window is None:
        return Parts(ledger.total)
    if window.start is None:
        return Parts(ledger.total, after=ledger.after, uncertain=ledger.total - ledger.after)
    before = ledger.total - ledger.window - ledger.after - ledger.uncertain
    return Parts(ledger.total, before, ledger.window, ledger.after, ledger.uncertain)


def as_read(spend: Spend, terms: Terms | None) -> Spend:
    """The spend, as the edition that its event was stored under reads it."""
    return replace(spend, counter=None) if spend.separate_call and terms and terms.edition > 1 else spend


def add(task: Task, spend: Spend, event: Event, at: Time, trail: Trail) -> Rise:
    """Charge an increment, or a counter's rise. An increment is a counter with one reading."""
    spend, rise, start = read(task, spend, event, at)
    if spend.meter is not None:
        rise = meters.across_meters(task.meters, spend, rise)
    enter(task, spend, rise, start, at, trail, even_nothing=spend.counter is None)
    return rise


def read(task: Task, spend: Spend, event: Event, at: Time) -> tuple[Spend, Rise, Time]:
    """Updates the counter. Returns the spend with its meter, what it adds to that meter, and since when."""
    if event.source == OTLP:
        spend = replace(spend, origin=OTLP, meter=CALLS, per_call=True)
    counter = Counter()
    if spend.counter is not None:
        key = f"{spend.currency} {spend.counter}" if spend.meter is None else f" {spend.meter} {spend.counter}"
        counter = task.counters.setdefault(key, counter)
    start = min(at, _start(task, spend, counter, event, at))
    if type(event.body) is not Snapshot:  # A reading in a snapshot may be old.
        counter.read_at = at
        if spend.per_call:
            task.last_call_at = at

    rise = meters.read(counter, spend, event.terms)
    if spend.per_call and rise.unpriced > 0 and counter.unpriced_from is None:
        counter.unpriced_from = start
    elif spend.per_call and rise.unpriced < 0 and counter.unpriced_from is not None:
        start = counter.unpriced_from  # The money was spent when the tokens were, not when their price was learnt.
    return spend, rise, start


def enter(
    task: Task, spend: Spend, rise: Rise, start: Time, at: Time, trail: Trail, even_nothing: bool = False
) -> None:
    trail.spent = True
    if spend.tokens is not None:
        task.tokens = rise.tokens if task.tokens is None else task.tokens.plus(rise.tokens)
    if rise.amount is not None:
        task.ledgers.setdefault(rise.currency, Ledger())
    if even_nothing or rise.amount or rise.tokens.count or rise.unpriced:
        _charge(task, spend, rise, start, at, trail)


def _charge(task: Task, spend: Spend, rise: Rise, start: Time, at: Time, trail: Trail) -> None:
    if rise.amount is not None:
        _enter(task.ledgers[rise.currency], rise.amount, start, at, task.window)
    if rise.unpriced:
        task.unpriced = task.unpriced or Ledger()
        _enter(task.unpriced, rise.unpriced, start, at, task.window)
        if not task.unpriced.total:  # Else tokens that were paid for in another part would linger in theirs.
            task.unpriced = None
    if task.ended_at is not None and (start >= task.ended_at or at > task.ended_at + _LONG_AFTER):
        note_activity(task, "charge", at, trail)
    figures = (task.step, start, at, rise.currency, rise.amount, rise.tokens.input, rise.tokens.output, rise.unpriced)
    trail.charges.append(Charge(*figures, spend.model or "", spend.origin, rise.priced_by, rise.priced_as))


def _start(task: Task, spend: Spend, counter: Counter, event: Event, at: Time) -> Time:
    if counter.read_at is not None:
        return counter.read_at
    if spend.since is not None:
        return corrected(spend.since, event, at)
    if spend.per_call and task.last_call_at is not None and type(event.body) is not Snapshot:
        return task.last_call_at
    if (spend.counter is not None or spend.per_call) and task.first_at is not None:
        return task.first_at
    return at


def corrected(since: Time, event: Event, at: Time) -> Time:
    """A time in the event's body, with the same clock correction as the event's own."""
    return since if event.time is None else max(1, since + at - event.time)


def _enter(ledger: Ledger, amount: int, start: Time, at: Time, window: Window | None) -> None:
    ledger.total += amount
    if window is not None:
        part = part_of(start, at, window)
        if part != "before":  # Only a report that was held back can be.
            setattr(ledger, part, getattr(ledger, part) + amount)
            ledger.window_reported |= part != "after"
        return
    if ledger.latest != at:
        ledger.latest, ledger.latest_moments, ledger.latest_spans = at, 0, 0
    if start == at:
        ledger.latest_moments += amount
    else:
        ledger.latest_spans += amount

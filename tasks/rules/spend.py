"""Charges, and where each falls against the cancel window."""

from typing import Literal, NamedTuple, TypeAlias

from tasks.rules.events import Event, Snapshot, Spend
from tasks.rules.lifecycle import note_activity
from tasks.rules.prices import Tokens
from tasks.rules.task import Charge, Counter, Ledger, Task, Trail, Window
from tasks.rules.units import MOST_MONEY, SECOND, Money, Time

PartName: TypeAlias = Literal["before", "window", "after", "uncertain"]

_LONG_AFTER = 10 * SECOND
_NO_TOKENS = Tokens()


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


def add(task: Task, spend: Spend, event: Event, at: Time, trail: Trail) -> None:
    """Charge an increment, or a counter's rise. An increment is a counter with one reading."""
    counter = Counter()
    if spend.counter is not None:
        counter = task.counters.setdefault(f"{spend.currency} {spend.counter}", counter)
    start = min(at, _start(task, spend, counter, event, at))
    if type(event.body) is not Snapshot:  # A reading in a snapshot may be old.
        counter.read_at = at
        if spend.per_call:
            task.last_call_at = at

    old = new = counter.tokens
    if spend.tokens is not None:
        new = counter.tokens = old.highest(spend.tokens)
        _count_tokens(task, old, new)
    tokens_in, tokens_out = new.input - old.input, new.output - old.output

    price, amount, currency, unpriced = None, None, spend.currency, 0
    if spend.amount is not None:
        amount = max(0, spend.amount - counter.charged)
        unpriced = -counter.unpriced  # The amount covers the counter's earlier tokens too.
    elif event.terms and (price := event.terms.prices.get(spend.model or "")) and price.of(new) <= MOST_MONEY:
        amount, currency = max(0, price.of(new) - price.of(old)), "USD"
    else:
        price, unpriced = None, tokens_in + tokens_out
    counter.unpriced += unpriced
    if amount is not None:
        counter.charged += amount if currency == spend.currency else 0
        task.ledgers.setdefault(currency, Ledger())
    if spend.counter is not None and not (amount or tokens_in or tokens_out or unpriced):
        return

    if amount is not None:
        _enter(task.ledgers[currency], amount, start, at, task.window)
    if unpriced:
        task.unpriced = task.unpriced or Ledger()
        _enter(task.unpriced, unpriced, start, at, task.window)
    if task.ended_at is not None and (start >= task.ended_at or at > task.ended_at + _LONG_AFTER):
        note_activity(task, "charge", at, trail)
    figures = (task.step, start, at, currency, amount, tokens_in, tokens_out, unpriced)
    priced = (price.origin, price.model) if price else ("", "")
    trail.charges.append(Charge(*figures, spend.model or "", spend.origin, *priced))


def _start(task: Task, spend: Spend, counter: Counter, event: Event, at: Time) -> Time:
    if counter.read_at is not None:
        return counter.read_at
    if spend.since is not None:
        return spend.since if event.time is None else spend.since + at - event.time  # The same clock correction.
    if spend.per_call and task.last_call_at is not None and type(event.body) is not Snapshot:
        return task.last_call_at
    if (spend.counter is not None or spend.per_call) and task.first_at is not None:
        return task.first_at
    return at


def _count_tokens(task: Task, old: Tokens, new: Tokens) -> None:
    total = task.tokens or _NO_TOKENS
    task.tokens = Tokens(
        total.input + new.input - old.input,
        total.output + new.output - old.output,
        total.cache_read + new.cache_read - old.cache_read,
        total.cache_write + new.cache_write - old.cache_write,
    )


def _enter(ledger: Ledger, amount: int, start: Time, at: Time, window: Window | None) -> None:
    ledger.total += amount
    if window is not None:
        part = part_of(start, at, window)
        setattr(ledger, part, getattr(ledger, part) + amount)  # Never "before": the request is already folded.
        ledger.window_reported |= part != "after"
        return
    if ledger.latest != at:
        ledger.latest, ledger.latest_moments, ledger.latest_spans = at, 0, 0
    if start == at:
        ledger.latest_moments += amount
    else:
        ledger.latest_spans += amount

"""Spend that spans, frameworks and the program itself report, beside model calls that are seen as they happen.

Most of it tells of those same calls, with no id to say so. So each source is a meter, and adds only what the seen
calls lack. Where that is the usage of a call that reported none, it is charged with the call's own span and price.
"""

from msgspec.structs import replace

from tasks.rules import flights, meters, spend
from tasks.rules.events import OTLP, OWN, SEEN, Event, Spend, is_response_counter, response_counter
from tasks.rules.prices import Tokens, alike
from tasks.rules.task import Calls, Early, Held, Meter, ModelCall, Rise, Task
from tasks.rules.trail import Trail
from tasks.rules.units import MOST_MONEY, Time


def add(task: Task, reading: Spend, event: Event, at: Time, trail: Trail) -> None:
    calls = task.calls
    is_own = reading.meter is None and event.source != OTLP
    if calls is None or (is_own and not _may_be_seen(calls, reading)):
        rise = spend.add(task, reading, event, at, trail)
        if is_own and (reading.model or reading.tokens is not None):
            others = [early for early in task.early if early.counter is not None]
            task.early = [*others, Early(at, reading.model or "", None, meters.plus(Meter(), rise))]
        return
    reading, rise, start = spend.read(task, reading, event, at)
    if is_own:
        reading = replace(reading, meter=OWN, per_call=True)
    is_stated_total = reading.amount is not None and not reading.per_call
    if not calls.open or task.ended_at is not None or is_stated_total or rise.currency != "USD":
        _charge(task, calls, Held(start, at, reading, rise), trail)
        return
    # It may tell of a call whose own report, with its true span and model, is about to come.
    key = f"{reading.meter} {rise.amount is None} {reading.amount is None}"
    if earlier := calls.held.get(key):
        reading = reading if reading.counter == earlier.reading.counter else replace(reading, counter=None)
        start, rise = min(start, earlier.start), _sum(earlier.rise, rise)
    calls.held[key] = Held(start, at, reading, rise)


def release(task: Task, calls: Calls, trail: Trail) -> None:
    """Charge what was held back, once no call is in flight or the task has ended."""
    if calls.held and (not calls.open or task.ended_at is not None):
        held, calls.held = calls.held, {}
        for report in held.values():
            _charge(task, calls, report, trail)


def _may_be_seen(calls: Calls, own: Spend) -> bool:
    """An amount alone is other spend, and so is a model that no seen call has used."""
    if not own.model:
        return own.tokens is not None
    return any(
        alike(own.model, model) or sample.latest.same_counts(own.tokens) for model, sample in calls.samples.items()
    )


def _charge(task: Task, calls: Calls, report: Held, trail: Trail) -> None:
    start, at, reading, rise = report
    if _is_another_call(calls, reading, rise):
        early = Early(at, reading.model or "", reading.counter, meters.plus(Meter(), rise))
        task.early = [*task.early[1 - flights.MOST_MATCHED :], early]
        as_seen = replace(reading, meter=SEEN)
        spend.enter(task, reading, meters.across_meters(task.meters, as_seen, rise), start, at, trail)
    else:
        _pay_unreported(task, calls, report, trail)
    rest = meters.in_any_currency(task.meters, reading, meters.at_seen_price(task.meters, reading, rise))
    spend.enter(task, reading, rest, start, at, trail)


def _is_another_call(calls: Calls, reading: Spend, rise: Rise) -> bool:
    """A span of a response that no seen call can be, as from a client that the reporter does not know."""
    if reading.counter is None or not is_response_counter(reading.counter) or calls.open or calls.unreported:
        return False
    is_first_reading = reading.tokens == rise.tokens and rise.currency == "USD"
    return is_first_reading and not flights.may_have_charged(calls, reading.counter, rise.tokens)


def _pay_unreported(task: Task, calls: Calls, report: Held, trail: Trail) -> None:
    _, _, reading, rise = report
    waiting = [*reversed(calls.unreported.values()), *reversed(calls.open.values())]
    if not waiting:
        return
    named = [c for c in waiting if c.response_id and response_counter(c.response_id, reading.tokens) == reading.counter]
    lacking = meters.plus(Meter(), rise) if named else meters.lacking(task.meters, reading, rise)
    if not (paid := named[:1] or _likeliest(waiting, report, lacking)):
        return
    span = min(call.since for call in paid), max(_end(call, report) for call in paid)
    weights = [max(1, _size(call)) for call in paid]
    tokens, money, weight = lacking.tokens, lacking.charged, sum(weights)
    for call, own in zip(paid, weights, strict=True):
        used, amount = tokens.part(own, weight), money * own // weight
        tokens, money, weight = tokens.beyond(used), money - amount, weight - own
        flights.remove(calls, call)
        as_call = replace(reading, model=call.model or reading.model)
        flights.charge(task, call, as_call, _priced(call, reading, rise, used, amount), span, trail)
        if call.state == "finished" and call.paid is not None:
            call.has_usage, call.tokens = True, call.paid.tokens
        flights.put(task, calls, call)
        trail.calls.append((task.step, replace(call)))


def _likeliest(waiting: list[ModelCall], report: Held, lacking: Meter) -> list[ModelCall]:
    """The calls, latest first, whose usage the report most likely holds."""
    start, at, reading, rise = report
    waiting = [call for call in waiting if call.since <= at]
    if reading.per_call and reading.since is not None:  # A span says when its call ran.
        waiting = [call for call in waiting if call.at >= start or call.state == "inFlight"]
    finished = [call for call in waiting if call.state == "finished"]
    if reading.tokens is None:
        return (finished[:1] if reading.per_call else finished) if lacking.charged else []
    left = lacking.tokens.count
    if not left:
        return []
    # A few tokens more than a seen call had are a difference in counting, and no other call.
    is_mostly_new = 2 * left >= rise.tokens.count
    found: list[ModelCall] = []
    for call in finished or waiting[:1]:
        if left <= _size(call) // 2 and (found or not is_mostly_new):
            break
        found.append(call)
        left -= _size(call)
    return found


def _end(call: ModelCall, report: Held) -> Time:
    return max(call.at, report.at) if call.state == "inFlight" else call.at


def _size(call: ModelCall) -> int:
    return call.estimate.tokens if call.estimate else 0


def _priced(call: ModelCall, reading: Spend, rise: Rise, used: Tokens, amount: int) -> Rise:
    """One call's part of a report. The call knows its model, where a framework may not."""
    if reading.amount is None and call.price is not None and call.model and rise.priced_by != meters.BY_TOTAL:
        price = call.price.for_call(used.input)
        if price.of(used) <= MOST_MONEY:
            return Rise(used, price.of(used), "USD", 0, price.origin, price.model)
    if rise.amount is None:
        return rise._replace(tokens=used, unpriced=used.count)
    return rise._replace(tokens=used, amount=amount if rise.currency == "USD" else None, unpriced=0)


def _sum(first: Rise, second: Rise) -> Rise:
    amount = None if second.amount is None else min(MOST_MONEY, (first.amount or 0) + second.amount)
    tokens, unpriced = first.tokens.plus(second.tokens), first.unpriced + second.unpriced
    return second._replace(tokens=tokens, amount=amount, unpriced=unpriced)

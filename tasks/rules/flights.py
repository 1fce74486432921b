"""Follows each model call from its start to its end, and charges it once however many sources tell of it."""

from hashlib import blake2b

from msgspec.structs import replace

from tasks.rules import estimates, meters, sources, spend
from tasks.rules.calls import add_estimate
from tasks.rules.events import OTLP, OWN, SEEN, Call, Event, Spend, Terms, response_counter
from tasks.rules.lifecycle import note_activity
from tasks.rules.prices import Tokens
from tasks.rules.task import Calls, Counter, Held, Meter, ModelCall, Rise, Sample, Task, Trail
from tasks.rules.units import SECOND, Time

MOST_OPEN = 1_000  # beyond that, the one that has been silent longest is given up
MOST_SILENT = 15 * 60 * SECOND  # longer than providers' clients wait for an answer

_MOST_UNREPORTED = 32  # that another source's report may still be matched to
_MOST_MODELS = 16


def seen(task: Task, trail: Trail) -> Calls:
    if task.calls is None:
        task.calls = Calls()
        trail.notable = True
    return task.calls


def report(task: Task, told: Call, event: Event, at: Time, trail: Trail) -> None:
    """Apply one report of a call."""
    calls = seen(task, trail)
    since = at if told.since is None else min(at, spend.corrected(told.since, event, at))
    if (call := _take(calls, told, since)) is None:
        return
    is_news = call.state != told.state or not call.source
    call.state, call.source = told.state, event.source
    _update(task, call, told, event.terms, since, at)
    if call.model not in calls.samples and len(calls.samples) < _MOST_MODELS:
        calls.samples[call.model] = Sample()
    if _ran_after_end(task, call) and (is_news or "call" not in task.after_end):
        note_activity(task, "call", at, trail)

    if call.state == "inFlight":
        _estimate(task, calls, call)
        calls.open[call.id] = call
    else:
        _end(task, calls, call, event.terms, trail)
    if is_news:
        trail.calls.append((task.step, replace(call)))


def settle(task: Task, at: Time, trail: Trail) -> None:
    """After each event: give up on silent calls, and charge what was held back for the calls in flight."""
    calls = seen(task, trail)
    while calls.open:
        call = next(iter(calls.open.values()))
        if len(calls.open) <= MOST_OPEN and at - call.at <= MOST_SILENT:
            break
        _lose(task, calls, call, trail)
    if calls.held and (not calls.open or (task.ended_at is not None and at >= task.ended_at + estimates.GRACE)):
        held, calls.held = calls.held, {}
        for start, read_at, reading, rise in held.values():
            _charge_rest(task, calls, reading, rise, start, read_at, trail)


def lose_sight(task: Task, event: Event, trail: Trail) -> None:
    """The source went away or dropped events, so the end of its calls may never be told."""
    if calls := task.calls:
        for call in [call for call in calls.open.values() if sources.same_source(event, call.source)]:
            _lose(task, calls, call, trail)


def overlaps(task: Task, reading: Spend, event: Event) -> bool:
    """Whether spend that something else reports may be that of the calls that are seen."""
    if task.calls is None:
        return False
    if reading.meter is not None or event.source == OTLP:
        return True
    if not reading.model:
        return reading.tokens is not None
    samples = task.calls.samples
    alike = any(_alike(reading.model, model) for model in samples)
    return alike or not samples or any(_same_counts(reading.tokens, sample.latest) for sample in samples.values())


def add_other(task: Task, reading: Spend, event: Event, at: Time, trail: Trail) -> None:
    """Spend from a span, a framework or the program itself: only what the seen calls lack is charged."""
    calls = seen(task, trail)
    reading, rise, start = spend.read(task, reading, event, at)
    if reading.meter is None:
        reading = replace(reading, meter=OWN, per_call=True)
    if not calls.open or (reading.amount is not None and not reading.per_call) or rise.currency != "USD":
        _charge_rest(task, calls, reading, rise, start, at, trail)
        return
    # It may tell of a call whose own report, with its true span and model, is about to come.
    key = f"{reading.meter} {rise.amount is None} {reading.amount is None}"
    if earlier := calls.held.get(key):
        start, rise = min(start, earlier.start), _sum(earlier.rise, rise)
    calls.held[key] = Held(start, at, reading, rise)


def _take(calls: Calls, told: Call, since: Time) -> ModelCall | None:
    """The call so far, taken out of the figures. None if the report can add nothing."""
    if call := calls.open.pop(told.id, None):
        return call
    call = calls.unreported.get(told.id)
    if call is None:
        return None if _name(told.id) in calls.ended else ModelCall(told.id, told.state, since, since)
    has_usage = told.state == "finished" and (told.tokens is not None or told.amount is not None)
    if call.state != "lost" and not has_usage:
        return None
    _count(calls, call, -1)
    return calls.unreported.pop(told.id)


def _update(task: Task, call: ModelCall, told: Call, terms: Terms | None, since: Time, at: Time) -> None:
    if told.model or not call.model:  # Else its price is that of the agent's default model.
        call.price = terms.prices.get(terms.key(told.as_spend())) if terms else None
    call.model, call.response_id = told.model or call.model, told.response_id or call.response_id
    call.input_size = call.input_size if told.input_size is None else told.input_size
    if told.output_size is not None:
        grown = max(0, told.output_size - (call.output_size or 0))
        call.window_size += estimates.share(grown, call.at, at, task.window, told.state != "inFlight")
        call.output_size = (call.output_size or 0) + grown
    call.since, call.at = min(call.since, since), at
    call.has_usage = told.state == "finished" and (told.tokens is not None or told.amount is not None)
    if told.tokens is not None:
        call.tokens = told.tokens if call.has_usage else told.tokens.highest(call.tokens or told.tokens)
    if told.amount is not None or call.has_usage:
        call.amount, call.currency = told.amount, told.currency


def _ran_after_end(task: Task, call: ModelCall) -> bool:
    end = task.ended_at
    return end is not None and call.state != "failed" and (call.since > end or call.at > end + estimates.GRACE)


def _estimate(task: Task, calls: Calls, call: ModelCall) -> None:
    used = (call.tokens or Tokens()) if call.has_usage else estimates.tokens_of(call, calls.samples.get(call.model))
    priced = replace(call, price=call.price and call.price.for_call(used.input))
    call.estimate = None if call.has_usage else estimates.uncharged(priced, used)
    call.in_window = estimates.in_window(priced, used, task.window)


def _end(task: Task, calls: Calls, call: ModelCall, terms: Terms | None, trail: Trail) -> None:
    calls.ended[_name(call.id)] = 1
    response = _name(response_counter(call.response_id)) if call.response_id and call.has_usage else None
    if call.state == "failed" or response in calls.ended:  # Two layers of one program may both see a call.
        call.estimate = call.in_window = None
        return
    if response is not None:
        calls.ended[response] = 1
    if call.has_usage:
        _charge(task, call, terms, trail)
        if call.tokens is not None and (sample := calls.samples.get(call.model)):
            estimates.learn(sample, call, call.tokens)
    _keep(task, calls, call)


def _lose(task: Task, calls: Calls, call: ModelCall, trail: Trail) -> None:
    del calls.open[call.id]
    call.state = "lost"
    _keep(task, calls, call)
    trail.calls.append((task.step, replace(call)))
    trail.notable = True


def _keep(task: Task, calls: Calls, call: ModelCall) -> None:
    """Enter a call that is no longer in flight into the figures."""
    _estimate(task, calls, call)
    _count(calls, call, 1)
    if call.has_usage:
        add_estimate(calls.earlier, call)
        return
    calls.unreported[call.id] = call
    if len(calls.unreported) > _MOST_UNREPORTED:
        oldest = calls.unreported.pop(next(iter(calls.unreported)))
        if oldest.state == "lost":
            calls.ended[_name(oldest.id)] = 1
        add_estimate(calls.earlier, oldest)


def _count(calls: Calls, call: ModelCall, step: int) -> None:
    if call.state == "finished":
        calls.finished += step
        calls.without_usage += step * (not call.has_usage)
    else:
        calls.aborted += step
        calls.output_unseen += step * call.output_unseen


def _charge(task: Task, call: ModelCall, terms: Terms | None, trail: Trail) -> None:
    reading = Spend(call.amount, call.currency, call.model, call.tokens, per_call=True, origin="call", meter=SEEN)
    prices = {call.model: call.price} if call.price else {}
    rise = meters.read(Counter(), reading, Terms(prices, terms and terms.spend_total))
    if call.charged is not None:  # Another source told of it first, and that is in this meter already.
        rise = _beyond(rise, call.charged)
    call.charged = call.tokens or Tokens()
    spend.enter(task, reading, _across(task, reading, rise), call.since, call.at, trail)


def _charge_rest(task: Task, calls: Calls, reading: Spend, rise: Rise, start: Time, at: Time, trail: Trail) -> None:
    rest = _across(task, reading, meters.at_seen_price(task.meters, reading, rise))
    if paid := _told_of(calls, reading, rest, start):
        if reading.per_call:
            start, at = min(call.since for call in paid), max(call.at for call in paid)
        # The seen calls lacked this much, and later ones must not be taken for it.
        meter = task.meters.setdefault(SEEN, Meter())
        meter.tokens, meter.covered = meter.tokens.plus(rest.tokens), meter.covered + rest.tokens.count - rest.unpriced
        meter.charged += (rest.amount or 0) if rest.currency == "USD" else 0
    for call in paid:
        _count(calls, calls.unreported.pop(call.id), -1)
        if len(paid) == 1 and rest.tokens.count:
            call.charged = rest.tokens.plus(call.charged or Tokens())
        else:
            call.charged = estimates.tokens_of(call, calls.samples.get(call.model))
        if call.state == "finished":
            call.has_usage, call.tokens = True, call.charged
        _keep(task, calls, call)
        trail.calls.append((task.step, replace(call)))
    spend.enter(task, reading, rest, start, at, trail)


def _told_of(calls: Calls, reading: Spend, rest: Rise, start: Time) -> list[ModelCall]:
    """The calls without usage of their own that another source's report is most likely about."""
    if not rest.tokens.count and not (rest.amount and reading.amount is not None):
        return []
    waiting = list(reversed(calls.unreported.values()))
    if named := [
        call for call in waiting if call.response_id and response_counter(call.response_id) == reading.counter
    ]:
        return named[:1]
    if reading.since is not None and reading.per_call:  # A span says when its call ran.
        waiting = [call for call in waiting if call.at >= start]
    finished = [call for call in waiting if call.state == "finished"]
    if not reading.per_call:
        return finished
    found: list[ModelCall] = []
    left = rest.tokens.count
    for call in finished or waiting[:1]:
        size = call.estimate.tokens if call.estimate else 0
        if found and left <= size // 2:
            break
        found.append(call)
        left -= size
    return found


def _across(task: Task, reading: Spend, rise: Rise) -> Rise:
    if rise.amount is None or rise.currency == "USD":
        return meters.across_meters(task.meters, reading, rise)
    # Money in two currencies cannot be compared, so only its tokens are.
    return meters.across_meters(task.meters, reading, rise._replace(amount=0))._replace(amount=rise.amount)


def _sum(first: Rise, second: Rise) -> Rise:
    amount = None if second.amount is None else (first.amount or 0) + second.amount
    tokens, unpriced = first.tokens.plus(second.tokens), first.unpriced + second.unpriced
    return second._replace(tokens=tokens, amount=amount, unpriced=unpriced)


def _beyond(rise: Rise, charged: Tokens) -> Rise:
    left = rise.tokens.beyond(charged)
    amount = rise.amount and rise.amount * left.count // max(1, rise.tokens.count)
    return rise._replace(tokens=left, amount=amount, unpriced=min(rise.unpriced, left.count))


def _alike(model: str, other: str) -> bool:
    """As "openai/gpt-4o" and "gpt-4o-2024-08-06" are. A call that names no model may be of any."""
    first, second = (name.lower().rpartition("/")[2] for name in (model, other))
    return first in second or second in first


def _same_counts(tokens: Tokens | None, other: Tokens) -> bool:
    return tokens is not None and (tokens.input, tokens.output) == (other.input, other.output)


def _name(id: str) -> str:
    """Short, since the task keeps one for each call."""
    return blake2b(id.encode(), digest_size=8).hexdigest()

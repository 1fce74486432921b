"""Follows each model call from its start to its end, and charges it or estimates it."""

from hashlib import blake2b

from msgspec.structs import replace

from tasks.rules import estimates, meters, sources, spend
from tasks.rules.calls import add_estimate
from tasks.rules.events import OWN, SEEN, Call, Event, Spend, Terms, response_counter
from tasks.rules.lifecycle import note_activity
from tasks.rules.prices import Tokens, alike
from tasks.rules.task import REPEAT, Calls, Counter, Meter, ModelCall, Rise, Sample, Task
from tasks.rules.trail import Trail
from tasks.rules.units import SECOND, Time

MOST_OPEN = 1_000  # beyond that, the one that has been silent longest is given up
MOST_SILENT = 15 * 60 * SECOND  # longer than providers' clients wait for an answer
MOST_MATCHED = 32  # the latest calls and reports that can still be matched to one another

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
    is_news = call.state != told.state or not call.source or told.has_usage
    call.state, call.source = told.state, event.source
    _update(task, call, told, event.terms, since, at)
    if call.state == "failed" and (call.output_size or (call.tokens and call.tokens.output) or call.amount):
        call.state = "aborted"  # It was not refused: a provider bills an answer that breaks off.
    if call.model not in calls.samples and len(calls.samples) < _MOST_MODELS:
        calls.samples[call.model] = Sample()
    if _ran_after_end(task, call) and (is_news or "call" not in task.after_end):
        note_activity(task, "call", at, trail)

    if call.state != "inFlight":
        calls.ended[_name(call.id)] = 0
    if _seen_twice(calls, call):
        call.state = REPEAT
    if call.state in ("failed", REPEAT):
        call.estimate = call.in_window = None
    else:
        if call.state == "finished":
            _finish(task, calls, call, event.terms, trail)
        put(task, calls, call)
    if is_news:
        trail.calls.append((task.step, replace(call)))


def give_up(task: Task, calls: Calls, at: Time, trail: Trail) -> None:
    """A killed process says nothing, so a long silence beside the task's other events ends a call too."""
    while calls.open:
        call = next(iter(calls.open.values()))
        if len(calls.open) <= MOST_OPEN and at - call.at <= MOST_SILENT:
            break
        _lose(task, calls, call, trail)


def lose_sight(task: Task, event: Event, trail: Trail) -> None:
    """The event's source went away or dropped events, so the end of its calls may never be told."""
    if calls := task.calls:
        for call in [call for call in calls.open.values() if sources.same_source(event, call.source)]:
            _lose(task, calls, call, trail)


def put(task: Task, calls: Calls, call: ModelCall) -> None:
    """Estimate a call anew, and enter it into the task's figures."""
    used = estimates.tokens_of(call, calls.samples.get(call.model))
    priced = replace(call, price=call.price and call.price.for_call(used.input))
    call.estimate = None if call.has_usage else estimates.uncharged(priced, used)
    call.in_window = estimates.in_window(priced, used, task.window)
    _count(calls, call, 1)
    if call.has_usage:
        add_estimate(calls.earlier, call)
        return
    (calls.open if call.state == "inFlight" else calls.unreported)[call.id] = call
    if len(calls.unreported) > MOST_MATCHED:
        oldest = calls.unreported.pop(next(iter(calls.unreported)))
        calls.ended[_name(oldest.id)] = 0
        add_estimate(calls.earlier, oldest)


def remove(calls: Calls, call: ModelCall) -> None:
    """Take a call that is in flight or unreported out of the task's figures."""
    del (calls.open if call.state == "inFlight" else calls.unreported)[call.id]
    _count(calls, call, -1)


def charge(task: Task, call: ModelCall, reading: Spend, rise: Rise, span: tuple[Time, Time], trail: Trail) -> None:
    """Charge more of a call, unless another meter is that far ahead already."""
    call.paid = meters.plus(call.paid or Meter(), rise)
    reading = replace(reading, meter=SEEN, per_call=True)
    spend.enter(task, reading, meters.in_any_currency(task.meters, reading, rise), *span, trail)


def may_have_charged(calls: Calls, counter: str, used: Tokens) -> bool:
    """Whether a finished call has that response id, or those very counts under another id, or no id to tell by."""
    return calls.unnamed or _name(counter) in calls.ended or _counts_name(used) in calls.ended


def _take(calls: Calls, told: Call, since: Time) -> ModelCall | None:
    """The call so far, taken out of the figures. None if the report can add nothing."""
    call = calls.open.get(told.id) or calls.unreported.get(told.id)
    if call is None:
        return None if _name(told.id) in calls.ended else ModelCall(told.id, told.state, since, since)
    if call.state not in ("inFlight", "lost") and not told.has_usage:
        return None
    remove(calls, call)
    return call


def _update(task: Task, call: ModelCall, told: Call, terms: Terms | None, since: Time, at: Time) -> None:
    if told.model or not call.model:  # Else the event's price is that of the agent's default model.
        call.price = terms.prices.get(terms.key(told.as_spend())) if terms else None
    call.model, call.response_id = told.model or call.model, told.response_id or call.response_id
    call.input_size = call.input_size if told.input_size is None else told.input_size
    if told.output_size is not None:
        grown = max(0, told.output_size - (call.output_size or 0))
        call.window_size += estimates.share(grown, call.at, at, task.window, told.state != "inFlight")
        call.output_size = (call.output_size or 0) + grown
    call.since, call.at, call.has_usage = min(call.since, since), at, told.has_usage
    if told.tokens is not None:
        call.tokens = told.tokens if told.has_usage else told.tokens.highest(call.tokens or told.tokens)
    if told.amount is not None or told.has_usage:
        call.amount, call.currency = told.amount, told.currency


def _ran_after_end(task: Task, call: ModelCall) -> bool:
    end = task.ended_at
    return end is not None and call.state != "failed" and (call.since > end or call.at > end + estimates.GRACE)


def _seen_twice(calls: Calls, call: ModelCall) -> bool:
    """Two layers of one program may both see a call. Some servers use an id again, but not at the same time."""
    if not call.has_usage or not call.response_id:
        return False
    return call.since < calls.ended.get(_name(response_counter(call.response_id, call.tokens)), call.since)


def _finish(task: Task, calls: Calls, call: ModelCall, terms: Terms | None, trail: Trail) -> None:
    _match_early(task, call)
    if not call.has_usage:
        if call.paid is not None:
            call.has_usage, call.tokens = True, call.paid.tokens
        return
    if call.response_id:
        calls.ended[_name(response_counter(call.response_id, call.tokens))] = call.at
    calls.unnamed |= not call.response_id
    if call.tokens is not None:
        calls.ended[_counts_name(call.tokens)] = 0
        if sample := calls.samples.get(call.model):
            estimates.learn(sample, call, call.tokens)
    reading = Spend(call.amount, call.currency, call.model, call.tokens, per_call=True, origin="call", meter=SEEN)
    terms = Terms({call.model: call.price} if call.price else {}, terms.spend_total if terms else None)
    rise = meters.beyond(meters.read(Counter(), reading, terms), call.paid or Meter())
    charge(task, call, reading, rise, (call.since, call.at), trail)


def _match_early(task: Task, call: ModelCall) -> None:
    """A report that came before any word of this call was charged as separate spend."""
    named = call.response_id and response_counter(call.response_id, call.tokens)
    for early in task.early:
        if early.counter is None:
            same = early.at >= call.since and alike(early.model, call.model)
        else:
            same = early.counter == named or early.paid.tokens.same_counts(call.tokens)
        if same and call.paid is None:
            task.early.remove(early)
            call.paid = early.paid
            if early.counter is None:  # It was charged beside the meters, so the highest must rise by just that.
                every = {SEEN: Meter(), OWN: Meter()} | task.meters
                task.meters = {name: meters.both(meter, early.paid) for name, meter in every.items()}
            return


def _lose(task: Task, calls: Calls, call: ModelCall, trail: Trail) -> None:
    remove(calls, call)
    call.state = "lost"
    put(task, calls, call)
    trail.calls.append((task.step, replace(call)))
    trail.notable = True


def _count(calls: Calls, call: ModelCall, step: int) -> None:
    if call.state == "finished":
        calls.finished += step
        calls.without_usage += step * (not call.has_usage)
    elif call.state != "inFlight":
        calls.aborted += step
        calls.lost += step * (call.state == "lost")
        calls.output_unseen += step * call.output_unseen


def _counts_name(used: Tokens) -> str:
    return _name(f"\0{used.input} {used.output}")  # No id has that character.


def _name(id: str) -> str:
    """Short, since the task keeps a few for each call."""
    return blake2b(id.encode(), digest_size=8).hexdigest()

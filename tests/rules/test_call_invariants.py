"""What must hold for any mix of model calls and other reports of spend."""

from random import Random

import msgspec

from tasks.rules import calls, fold
from tasks.rules.events import (
    CALL_STATES,
    CALLS,
    OTLP,
    REPORTER,
    Call,
    CallsSeen,
    CancelRequest,
    Event,
    Spend,
    Status,
    StreamClosed,
    Terms,
)
from tasks.rules.prices import Price, Tokens
from tasks.rules.spend import part_of, parts
from tasks.rules.task import REPEAT, Task
from tasks.rules.trail import Trail
from tasks.rules.units import SECOND, UNIT

TERMS = Terms({"m": Price("m", "operator", UNIT, 4 * UNIT, UNIT, UNIT), "": Price("d", "operator", 9 * UNIT, 0, 0, 0)})


def any_event(random, at):
    pick = random.choice
    tokens, since = (
        pick([None, Tokens(100, 10), Tokens(random.randrange(300), random.randrange(50))]),
        at - pick([0, 3]) * SECOND,
    )
    model, amount, currency = (
        pick([None, "m", "m", "x"]),
        pick([None, None, None, 500_000]),
        pick(["USD"] * 5 + ["EUR"]),
    )
    used, response = tokens or (None if amount else Tokens(50, 5)), pick([None, "a", "b", "c"])
    call = Call(pick("abcde"), pick(["inFlight", *CALL_STATES]), since, model, response_id=response)
    call.input_size, call.output_size = pick([None, 400]), pick([None, random.randrange(200)])
    call.tokens, call.amount, call.currency = tokens, amount, currency
    source, body = pick(
        [
            *[(REPORTER, call)] * 6,
            (OTLP, Spend(amount, "USD", model, used, f"response:{response}", since)),
            (REPORTER, Spend(tokens=used or Tokens(), counter=pick("pq"), per_call=True, meter=CALLS)),
            (REPORTER, Spend(amount, tokens=used, counter="", meter="total")),
            (REPORTER, Spend(amount, currency, model, used)),
            (REPORTER, pick([CallsSeen(), CancelRequest(), CancelRequest(), Status("canceled"), StreamClosed()])),
        ]
    )
    return Event(agent="a", task_id="t", body=body, raw=b"", source=source, id=str(at), at=at, terms=TERMS)


def test_the_figures_agree_with_their_rows_and_outlast_storage():
    for seed in (*range(300), 1048):  # That one holds a report until a later call is in flight.
        random, task, stored, trail = Random(seed), Task("a", "t"), Task("a", "t"), Trail()
        for n in range(1, 25):
            fold.apply(task, event := any_event(random, n * SECOND), trail)
            fold.apply(stored, event, Trail())
            stored = msgspec.json.decode(msgspec.json.encode(stored), type=Task)
        assert stored == task, seed

        for currency, ledger in task.ledgers.items():
            charges = [charge for charge in trail.charges if charge.currency == currency and charge.amount]
            assert all(charge.amount > 0 and charge.start <= charge.at for charge in charges), seed
            assert ledger.total == sum(charge.amount for charge in charges), seed
            for part in ("before", "window", "after", "uncertain") if task.requested_at else ():
                inside = [charge.amount for charge in charges if part_of(charge.start, charge.at, task.window) == part]
                assert getattr(parts(ledger, task.window), part) == sum(inside), seed
        assert 0 <= (task.unpriced.total if task.unpriced else 0) <= (task.tokens or Tokens()).count, seed

        last = {call.id: call for _, call in trail.calls} | task.calls.open
        counted = [call for call in last.values() if call.state not in ("failed", REPEAT)]
        counts = calls.counts(task)
        assert min(counts) >= 0 and sum(counts[:3]) == len(counted), seed
        assert calls.estimate(task).missing.tokens == sum(call.estimate.tokens for call in counted if call.estimate), (
            seed
        )

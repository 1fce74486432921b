"""How much a spend reading adds to its counter, and to a task whose spend is reported in several ways (meters)."""

from collections.abc import Collection
from functools import reduce

from tasks.rules.events import SEEN, Spend, Terms
from tasks.rules.prices import Price, Tokens
from tasks.rules.task import Counter, Meter, Rise
from tasks.rules.units import MOST_MONEY

BY_TOTAL = "total"  # in place of a price: the agent's running total pays for these tokens

_NO_TOKENS = Tokens()


def read(counter: Counter, spend: Spend, terms: Terms | None) -> Rise:
    """Updates the counter. Only the amount above its highest reading so far is charged."""
    old, tokens = counter.tokens, _NO_TOKENS
    if spend.tokens is not None:
        tokens = spend.tokens.beyond(old)
        counter.tokens = old.plus(tokens)
        counter.call_input = counter.tokens.input if spend.per_call else tokens.input or counter.call_input

    if spend.amount is not None:  # It pays for the counter's earlier tokens too.
        rise = Rise(tokens, max(0, spend.amount - counter.charged), spend.currency, -counter.unpriced)
    elif terms is not None and terms.spend_total and spend.meter is not None:
        rise = Rise(tokens, None, spend.currency, tokens.count, BY_TOTAL)
    elif (price := _price(counter, spend, terms)) is None:
        rise = Rise(tokens, None, spend.currency, tokens.count)
    elif spend.per_call and counter.unpriced:  # Its span names the model that the call's first report did not.
        amount = max(0, price.of(counter.tokens) - counter.charged)
        rise = Rise(tokens, amount, "USD", -counter.unpriced, price.origin, price.model)
    else:
        rise = Rise(tokens, max(0, price.of(counter.tokens) - price.of(old)), "USD", 0, price.origin, price.model)

    counter.unpriced += rise.unpriced
    if rise.amount and rise.currency == spend.currency:
        counter.charged += rise.amount
    return rise


def _price(counter: Counter, spend: Spend, terms: Terms | None) -> Price | None:
    price = terms.prices.get(terms.key(spend)) if terms else None
    if price is None:
        return None
    # A framework's total is made of calls of unknown size, so it cannot be said to have reached a tier.
    if spend.meter is None or spend.per_call:
        price = price.for_call(counter.call_input)
    return price if price.of(counter.tokens) <= MOST_MONEY else None


def across_meters(meters: dict[str, Meter], spend: Spend, rise: Rise) -> Rise:
    """Each meter is kept as if it were alone, and the task is charged as the highest of them rises."""
    assert spend.meter is not None
    meter = meters.setdefault(spend.meter, Meter())
    before = _highest(meters.values())
    meter.tokens = meter.tokens.plus(rise.tokens)
    meter.charged += rise.amount or 0
    if spend.amount is None or spend.per_call:
        meter.covered += rise.tokens.count - rise.unpriced
    else:  # The agent's own figure for the whole task so far.
        meter.covered = before.tokens.highest(meter.tokens).count
    after = _highest(meters.values())
    tokens = after.tokens.beyond(before.tokens)
    amount = None if rise.amount is None else after.charged - before.charged
    return rise._replace(tokens=tokens, amount=amount, unpriced=_unpriced(after) - _unpriced(before))


def in_any_currency(meters: dict[str, Meter], spend: Spend, rise: Rise) -> Rise:
    """`across_meters`, which keeps US dollars. Of a rise in another currency, only the tokens can be compared."""
    if rise.amount is None or rise.currency == "USD":
        return across_meters(meters, spend, rise)
    return across_meters(meters, spend, rise._replace(amount=0))._replace(amount=rise.amount)


def lacking(meters: dict[str, Meter], spend: Spend, rise: Rise) -> Meter:
    """How far the rise would take its meter beyond the highest."""
    meter, highest = plus(meters.get(spend.meter or "", Meter()), rise), _highest([Meter(), *meters.values()])
    return Meter(max(0, meter.charged - highest.charged), meter.tokens.beyond(highest.tokens))


def plus(meter: Meter, rise: Rise) -> Meter:
    dollars = (rise.amount or 0) if rise.currency == "USD" else 0
    return both(meter, Meter(dollars, rise.tokens, rise.tokens.count - rise.unpriced))


def both(first: Meter, second: Meter) -> Meter:
    return Meter(first.charged + second.charged, first.tokens.plus(second.tokens), first.covered + second.covered)


def beyond(whole: Rise, paid: Meter) -> Rise:
    """What is left of a call's charge. With a price, it also pays for the tokens that were charged with none."""
    tokens = whole.tokens.beyond(paid.tokens)
    if whole.amount is None:
        return whole._replace(tokens=tokens, unpriced=tokens.count)
    amount = max(0, whole.amount - paid.charged) if whole.currency == "USD" else whole.amount
    return whole._replace(tokens=tokens, amount=amount, unpriced=-_unpriced(paid))


def at_seen_price(meters: dict[str, Meter], spend: Spend, rise: Rise) -> Rise:
    """A call that was seen knows its model, where a framework may not. So tokens that it paid for keep its price."""
    seen, meter = meters.get(SEEN), meters.get(spend.meter or "", Meter())
    paid = rise.tokens.count - rise.unpriced
    if seen is None or spend.amount is not None or rise.amount is None or paid <= 0:
        return rise
    new = min(paid, max(0, meter.covered + paid - seen.covered))
    behind = max(0, seen.charged - meter.charged)
    return rise._replace(amount=behind + rise.amount * new // paid if new else min(rise.amount, behind))


def _highest(meters: Collection[Meter]) -> Meter:
    tokens = reduce(Tokens.highest, [meter.tokens for meter in meters])
    return Meter(max(meter.charged for meter in meters), tokens, max(meter.covered for meter in meters))


def _unpriced(meter: Meter) -> int:
    return max(0, meter.tokens.count - meter.covered)

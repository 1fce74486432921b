"""What a model call probably cost, from the sizes of its input and output. Never added into reported figures."""

from msgspec.structs import replace

from tasks.rules.prices import Price, Tokens
from tasks.rules.task import Estimate, ModelCall, Sample, Window
from tasks.rules.units import MOST_MONEY, SECOND, Money, Time

GRACE = SECOND  # A cancel takes a moment to reach a call, which may end just after its task.

# English is 3.5 to 5 bytes to a token, by tokenizer. A task's own finished calls soon outweigh this.
_USUAL_BYTES, _USUAL_TOKENS = 420, 100
_FEWEST_BYTES, _MOST_BYTES = 1.5, 8.0  # to a token: images and hidden reasoning have tokens, but no size
_NO_SAMPLE = Sample()


def learn(sample: Sample, call: ModelCall, used: Tokens) -> None:
    if call.input_size and used.input:
        sample.input_size += call.input_size
        sample.input += used.input
    if call.output_size and used.output:
        sample.output_size += call.output_size
        sample.output += used.output
    sample.latest = used


def tokens_of(call: ModelCall, sample: Sample | None) -> Tokens:
    """The provider's own figures so far, completed from the sizes."""
    sample, told = sample or _NO_SAMPLE, call.tokens or Tokens()
    if call.has_usage and told.count:
        return told
    told = told.highest(call.paid.tokens) if call.paid else told
    output = max(told.output, _tokens(call.output_size, sample.output_size, sample.output))
    if told.input:
        return replace(told, output=output)
    input, latest = _tokens(call.input_size, sample.input_size, sample.input), sample.latest
    # An agent's calls share their beginning, so this one is taken to be cached as the last one was.
    cached = min(latest.cache_read, input * latest.cache_read // max(1, latest.input))
    return Tokens(input, output, cached)


def uncharged(call: ModelCall, used: Tokens) -> Estimate:
    """The part of the call that no source has reported."""
    left = used.beyond(call.paid.tokens) if call.paid else used
    if call.amount is not None and call.paid is None:
        priced = _priced(call.price, left) if call.currency == "USD" else None
        return Estimate({call.currency: max(call.amount, priced or 0)}, left.count)
    return _estimate(left, _priced(call.price, left))


def in_window(call: ModelCall, used: Tokens, window: Window | None) -> Estimate | None:
    """The output that arrived inside the window, and the input too if the call began there."""
    if window is None or window.start is None or call.at < window.start:
        return None
    if window.end is not None and call.since > window.end:
        return None
    began_inside = call.since >= window.start
    is_charged_inside = began_inside and (window.end is None or call.at <= window.end)
    if is_charged_inside and call.has_usage:
        return None
    if call.amount and not used.count and (call.has_usage or call.paid is None):  # Only its cost is known.
        inside = share(call.amount, call.since, call.at, window, call.state != "inFlight")
        return Estimate({call.currency: inside}) if inside else None
    if call.output_size:
        output = used.output * call.window_size // call.output_size
    else:
        output = share(used.output, call.since, call.at, window, call.state != "inFlight")
    part = replace(used, output=output) if began_inside else Tokens(output=output)
    if is_charged_inside and call.paid is not None:
        part = part.beyond(call.paid.tokens)  # That much is in the window's reported spend.
    if not part.count:
        return None
    price = call.price if began_inside or call.price is None else replace(call.price, request=0)
    amount = _priced(price, part)
    if call.amount is None or call.state != "finished":
        return _estimate(part, amount)
    whole = _priced(call.price, used)
    some, of = (amount or 0, whole) if whole else (part.count, used.count)
    return Estimate({call.currency: call.amount * some // of}, part.count)


def share(amount: int, start: Time, end: Time, window: Window | None, ended: bool) -> int:
    """How much arrived inside the window, of an amount that arrived evenly from `start` to `end`."""
    if window is None or window.start is None or end < window.start:
        return 0
    until = end if window.end is None or (ended and end <= window.end + GRACE) else min(end, window.end)
    if start == end:
        return amount if until == end and start > window.start else 0
    return amount * max(0, until - max(start, window.start)) // (end - start)


def _tokens(size: int | None, sample_size: int, sample_tokens: int) -> int:
    if not size:
        return 0
    per_token = (sample_size + _USUAL_BYTES) / (sample_tokens + _USUAL_TOKENS)
    return max(1, round(size / min(max(per_token, _FEWEST_BYTES), _MOST_BYTES)))


def _priced(price: Price | None, tokens: Tokens) -> Money | None:
    return None if price is None or (amount := price.of(tokens)) > MOST_MONEY else amount


def _estimate(tokens: Tokens, amount: Money | None) -> Estimate:
    if not tokens.count:
        return Estimate()
    return Estimate({}, tokens.count, tokens.count) if amount is None else Estimate({"USD": amount}, tokens.count)

"""Tokens, and what they cost."""

from typing import NamedTuple

from msgspec import Struct

from tasks.rules.units import Money

CORRECTION = "price"  # the kind of the decision that priced a task's past charges again

_MILLION = 1_000_000


class Tokens(Struct, frozen=True, omit_defaults=True, gc=False):
    input: int = 0  # cached tokens included
    output: int = 0  # reasoning included
    cache_read: int = 0
    cache_write: int = 0

    @property
    def count(self) -> int:
        return self.input + self.output

    def highest(self, other: "Tokens") -> "Tokens":
        return self.plus(other.beyond(self))

    def plus(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )

    def part(self, some: int, of: int) -> "Tokens":
        return Tokens(*[count * some // of for count in (self.input, self.output, self.cache_read, self.cache_write)])

    def same_counts(self, other: "Tokens | None") -> bool:
        return other is not None and (self.input, self.output) == (other.input, other.output)

    def beyond(self, other: "Tokens") -> "Tokens":
        return Tokens(
            max(0, self.input - other.input),
            max(0, self.output - other.output),
            max(0, self.cache_read - other.cache_read),
            max(0, self.cache_write - other.cache_write),
        )


def alike(model: str, other: str) -> bool:
    """As "openai/gpt-4o" and "gpt-4o-2024-08-06" are. A report that names no model may be of any."""
    first, second = (name.lower().rpartition("/")[2] for name in (model, other))
    return first in second or second in first


class Served(NamedTuple):
    """A model and who served it, in lower case. What is not known is ""."""

    model: str
    provider: str = ""
    host: str = ""

    @classmethod
    def of(cls, model: str, provider: str | None = None, host: str | None = None) -> "Served":
        return cls(*[(name or "").strip().lower() for name in (model, provider, host)])


class Price(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a million tokens of each kind cost, in USD."""

    model: str  # the model that was matched
    origin: str  # "operator" or "library"
    input: Money
    output: Money
    cache_read: Money
    cache_write: Money
    request: Money = 0  # a fee for each call
    tiers: "tuple[tuple[int, Price], ...]" = ()  # the price of a call with more input than that, ascending

    def for_call(self, input: int) -> "Price":
        return next((price for start, price in reversed(self.tiers) if input > start), self)

    def of(self, tokens: Tokens) -> Money:
        fresh = max(0, tokens.input - tokens.cache_read - tokens.cache_write)
        cost = fresh * self.input + tokens.output * self.output
        cost += tokens.cache_read * self.cache_read + tokens.cache_write * self.cache_write
        return (cost + _MILLION // 2) // _MILLION + (self.request if tokens.count else 0)

"""List prices from genai-prices, which is slow to load, and so is loaded for the first tokens that need it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tasks.rules.prices import Price
from tasks.rules.units import SECOND, Money, Time, to_datetime, to_money

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_MINUTE = 60 * SECOND  # Prices change on a date, or at a time of day.
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


def price_at(model: str, at: Time) -> Price | None:
    return _price(model.strip().lower(), at // _MINUTE)


def spellings(model: str) -> Iterator[tuple[str | None, str]]:
    """(provider, name), as routers write them: "openai/gpt-4o", "openai:gpt-4o", "models/gemini-2.5-pro"."""
    provider, slash, name = model.replace(":", "/", 1).partition("/") if "/" not in model else model.partition("/")
    if slash:
        yield provider, name
    if "/" in model:
        yield None, model.rpartition("/")[2]
    yield None, model


@lru_cache(maxsize=4096)
def _price(model: str, minute: int) -> Price | None:
    if (found := _find(model)) is None:
        return None
    label, info = found
    listed = info.get_prices(to_datetime(minute * _MINUTE))
    if listed.input_mtok is None and listed.output_mtok is None and any(vars(listed).values()):
        return None  # It is sold by the second or the image, which tokens do not tell.
    starts = sorted({tier.start for rate in _RATES for tier in getattr(getattr(listed, rate), "tiers", ())})
    tiers = tuple((start, _tier(label, listed, start + 1)) for start in starts)
    return replace(_tier(label, listed, 0), tiers=tiers)


@lru_cache(maxsize=1024)
def _find(model: str) -> "tuple[str, ModelInfo] | None":
    from genai_prices.data_snapshot import DataSnapshot, get_snapshot

    # A snapshot remembers every name that it is asked for, and agents choose the names.
    snapshot = DataSnapshot(get_snapshot().providers, from_auto_update=False)
    for provider_id, name in spellings(model):
        try:
            provider, info = snapshot.find_provider_model(name, None, provider_id, None)
        except LookupError:
            continue
        return f"{provider.id}/{info.id}", info
    return None


def _tier(label: str, listed: "ModelPrice", call_input: int) -> Price:
    from genai_prices.types import calc_unit_price

    def rate(key: str, otherwise: Money = 0, per: int = 1) -> Money:
        value = getattr(listed, key)
        return otherwise if value is None else to_money(calc_unit_price(value, 1, call_input, per))

    input = rate("input_mtok")
    cached = rate("cache_read_mtok", input), rate("cache_write_mtok", input)
    return Price(label, "library", input, rate("output_mtok"), *cached, request=rate("requests_kcount", per=1000))

"""List prices from genai-prices, which is slow to load, and so is loaded for the first tokens that need it."""

from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tasks.eventlog.providers import listing
from tasks.rules.prices import Price, Served
from tasks.rules.units import SECOND, Money, Time, to_datetime, to_money

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_MINUTE = 60 * SECOND  # Prices change on a date, or at a time of day.
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


def price_at(model: str, at: Time, provider: str | None = None, host: str | None = None) -> Price | None:
    return _price(Served.of(model, provider, host), at // _MINUTE)


@lru_cache(maxsize=4096)
def _price(served: Served, minute: int) -> Price | None:
    if served.model.endswith(":free"):
        return Price(served.model, "library", 0, 0, 0, 0)
    if (found := listing(served)) is None:
        return None
    provider, info = found
    label = f"{provider.id}/{info.id}"
    listed = info.get_prices(to_datetime(minute * _MINUTE))
    if listed.input_mtok is None and listed.output_mtok is None and any(vars(listed).values()):
        return None  # It is sold by the second or the image, which tokens do not tell.
    starts = sorted({tier.start for rate in _RATES for tier in getattr(getattr(listed, rate), "tiers", ())})
    tiers = tuple((start, _tier(label, listed, start + 1)) for start in starts)
    return replace(_tier(label, listed, 0), tiers=tiers)


def _tier(label: str, listed: "ModelPrice", call_input: int) -> Price:
    from genai_prices.types import calc_unit_price

    def rate(key: str, otherwise: Money = 0, per: int = 1) -> Money:
        value = getattr(listed, key)
        return otherwise if value is None else to_money(calc_unit_price(value, 1, call_input, per))

    input = rate("input_mtok")
    cached = rate("cache_read_mtok", input), rate("cache_write_mtok", input)
    return Price(label, "library", input, rate("output_mtok"), *cached, request=rate("requests_kcount", per=1000))

"""The operator's own prices, in USD for a million tokens."""

from collections.abc import Callable
from typing import Any

from ninja import Field, Query, Router, Schema
from pydantic.alias_generators import to_camel

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import NOTE, Body, Done, time_text
from tasks.eventlog.repricing import Change
from tasks.queries.prices import RATES, own_prices, rate_texts, unpriced
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import Money, money_text
from tasks.services import prices

router = Router(auth=Needs("admin", every_agent=True), tags=["Prices"])

MOST_UNPRICED = 1_000
SINCE = "Correct only charges from this date or time on. It is in UTC unless it says otherwise."


class PricedModel(Body):
    model: str = Field(pattern=r"\S")


class NewPrice(PricedModel):
    input: str | float
    output: str | float
    cacheRead: str | float | None = Field(None, description="As `input` unless given.")
    cacheWrite: str | float | None = Field(None, description="As `input` unless given.")


class Proposal(PricedModel):
    """With no rates, it asks about the prices that are set."""

    input: str | None = None
    output: str | None = None
    cacheRead: str | None = None
    cacheWrite: str | None = None
    since: str | None = Field(None, description=SINCE)


class PriceCorrection(PricedModel):
    note: str = Field(validation_alias=NOTE, description="Why. `reason` is accepted as well.")
    since: str | None = Field(None, description=SINCE)
    seen: str | None = Field(None, description="From a preview. If prices have changed since, the answer is 409.")


class OwnPrice(Schema):
    model: str
    input: str
    output: str
    cacheRead: str | None = None
    cacheWrite: str | None = None
    setAt: str


class UnpricedTokens(Schema):
    agent: str
    model: str | None
    tasks: int
    tokens: int
    lastSeenAt: str


class Prices(Schema):
    prices: list[OwnPrice]
    unpriced: list[UnpricedTokens] = Field(description="The most tokens first.")
    moreUnpriced: bool = Field(description=f"`unpriced` was cut at {MOST_UNPRICED:,} rows.")


class PriceSet(Done):
    pricedTasks: int = Field(description="How many tasks had tokens that this price has now priced.")


class RepricedSpend(Schema):
    usd: str
    unpricedTokens: int


class PriceChange(Schema):
    """The whole spend of the tasks whose prices change."""

    tasks: int
    before: RepricedSpend
    after: RepricedSpend


class PricePreview(Schema):
    setting: PriceChange = Field(description="What setting the price does at once, to tokens that have none.")
    correcting: PriceChange = Field(description="What correcting past charges would do after that.")
    unexaminedTasks: int = Field(description=f"Only the latest {prices.MOST_PREVIEWED:,} tasks are worked out.")
    seen: str


class PriceCorrected(Done, PriceChange):
    pass


@router.get("prices", auth=Needs("viewer"), response={200: Prices, **errors()})
def list_prices(request: Request) -> dict[str, Any]:
    rows = unpriced(request.principal.agents, MOST_UNPRICED + 1)
    return {
        "prices": [
            {to_camel(kind): rate for kind, rate in rate_texts(price).items()}
            | {"model": price.model, "setAt": time_text(price.set_at)}
            for price in own_prices()
        ],
        "unpriced": [
            row._asdict() | {"model": row.model or None, "lastSeenAt": time_text(row.last_at)}
            for row in rows[:MOST_UNPRICED]
        ],
        "moreUnpriced": len(rows) > MOST_UNPRICED,
    }


@router.post("prices", response={200: PriceSet, **errors()})
def set_price(request: Request, given: NewPrice) -> PriceSet:
    """Tokens that had a price keep it."""
    tasks = prices.set_price(request.principal, given.model, **_rates(given))
    return PriceSet(repeat=tasks is None, pricedTasks=tasks or 0)


@router.get("prices/preview", response={200: PricePreview, **errors()})
def preview_price(request: Request, given: Query[Proposal]) -> dict[str, Any]:
    found = prices.preview(request.principal, given.model, _read(prices.read_since, given, "since"), **_rates(given))
    changes = {"setting": _change(found.setting), "correcting": _change(found.correcting)}
    return changes | {"unexaminedTasks": found.unexamined, "seen": found.seen}


@router.post("prices/correct", response={200: PriceCorrected, **errors()})
def correct_price(request: Request, given: PriceCorrection) -> dict[str, Any]:
    """Prices the model's past tokens again, at the prices that are set now."""
    since = _read(prices.read_since, given, "since")
    change = prices.correct_price(request.principal, given.model, given.note, since, given.seen)
    return _change(change) | {"repeat": not change.tasks}


@router.post("prices/remove", response={200: Done, **errors()})
def remove_price(request: Request, given: PricedModel) -> Done:
    """`repeat` is true whenever the model had no price of yours."""
    return Done(repeat=not prices.remove_price(request.principal, given.model))


def _rates(given: NewPrice | Proposal) -> dict[str, Money | None]:
    return {kind: _read(prices.read_rate, given, to_camel(kind)) for kind in RATES}


def _read(read: Callable[[str], int], given: Schema, key: str) -> int | None:
    try:
        return None if (value := getattr(given, key)) is None else read(str(value))
    except Refused as error:
        raise Refused(f"{key}: {error}", INVALID) from None


def _change(change: Change) -> dict[str, Any]:
    before, after = ({"usd": money_text(t.usd), "unpricedTokens": t.unpriced} for t in (change.before, change.after))
    return {"tasks": change.tasks, "before": before, "after": after}

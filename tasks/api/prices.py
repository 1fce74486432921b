"""The operator's own prices, in USD for a million tokens."""

from typing import Any

from ninja import Field, Router, Schema
from pydantic.alias_generators import to_camel

from tasks.api.errors import errors
from tasks.api.identity import Needs, Request
from tasks.api.schemas import Body, Done, time_text
from tasks.queries.prices import RATES, own_prices, rate_texts, unpriced
from tasks.rules.refusals import INVALID, Refused
from tasks.rules.units import Money
from tasks.services import prices

router = Router(auth=Needs("admin", every_agent=True), tags=["Prices"])

MOST_UNPRICED = 1_000


class PricedModel(Body):
    model: str = Field(pattern=r"\S")


class NewPrice(PricedModel):
    input: str | float
    output: str | float
    cacheRead: str | float | None = Field(None, description="As `input` unless given.")
    cacheWrite: str | float | None = Field(None, description="As `input` unless given.")

    def rate(self, kind: str) -> Money | None:
        given = getattr(self, key := to_camel(kind))
        try:
            return None if given is None else prices.read_rate(str(given))
        except Refused as error:
            raise Refused(f"{key}: {error}", INVALID) from None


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
    tasks = prices.set_price(request.principal, given.model, **{kind: given.rate(kind) for kind in RATES})
    return PriceSet(repeat=tasks is None, pricedTasks=tasks or 0)


@router.post("prices/remove", response={200: Done, **errors()})
def remove_price(request: Request, given: PricedModel) -> Done:
    """`repeat` is true whenever the model had no price of yours."""
    return Done(repeat=not prices.remove_price(request.principal, given.model))

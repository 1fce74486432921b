"""Gives each event the prices that are in force for it."""

from tasks.models.agents import Agent
from tasks.models.prices import PriceRow
from tasks.rules.events import Event, Spend, Terms
from tasks.rules.prices import Price
from tasks.store import price_library
from tasks.wire.usage import add_spend_total


def set_terms(event: Event, agent: Agent) -> None:
    assert event.at is not None
    terms = Terms()
    if agent.spend_total:
        terms.spend_total = agent.spend_total
        add_spend_total(event, agent.spend_total)
    for fact in (event.body, *event.carried):
        if type(fact) is Spend and fact.amount is None and (model := fact.model or agent.model):
            row = PriceRow.objects.filter(model=model.lower()).first()
            price = Price(row.model, "operator", row.input, row.output, row.input, row.input) if row else None
            if price := price or price_library.price_at(model, event.at):
                terms.prices[fact.model or ""] = price
    event.terms = terms

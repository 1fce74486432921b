"""Gives each event the prices that are in force for it: the operator's, else the price library's."""

import threading

from tasks.eventlog import price_library
from tasks.models.agents import Agent
from tasks.models.prices import PriceRow
from tasks.rules.events import OTLP, Event, Spend, Terms
from tasks.rules.prices import Price
from tasks.rules.units import Time
from tasks.wire.usage import add_spend_total


class PriceList:
    """The prices as they stood when it was made."""

    def __init__(self) -> None:
        self._own = {row.model: _price(row) for row in PriceRow.objects.all()}

    def find(self, model: str, at: Time) -> Price | None:
        if own := self._own_price(model):
            return own
        # The library knows that gpt-4o-2024-08-06 is gpt-4o, which the operator may have priced.
        listed = price_library.price_at(model, at)
        return listed and (self._own_price(listed.model) or listed)

    def complete(self, event: Event, default_model: str) -> bool:
        """Add the prices that the event's terms lack. True if there was one."""
        assert event.at is not None
        terms, added = event.terms or Terms(), False
        for fact in (event.body, *event.carried):
            if type(fact) is not Spend or fact.amount is not None or (fact.model or "") in terms.prices:
                continue
            if terms.spend_total and (fact.meter or event.source == OTLP):
                continue
            if (model := fact.model or default_model) and (price := self.find(model, event.at)):
                terms.prices[fact.model or ""] = price
                event.terms, added = terms, True
        return added

    def _own_price(self, model: str) -> Price | None:
        model = model.strip().lower()
        names = (name for _, name in price_library.spellings(model))
        return self._own.get(model) or next(filter(None, map(self._own.get, names)), None)


class _Lists(threading.local):
    """Caches a price list per Agent instance. Each transaction loads new instances, so no list is stale."""

    def __init__(self) -> None:
        self._by_agent: dict[int, tuple[Agent, PriceList]] = {}

    def of(self, agent: Agent) -> PriceList:
        kept = self._by_agent.get(agent.pk)
        if kept is None or kept[0] is not agent:
            kept = self._by_agent[agent.pk] = (agent, PriceList())
        return kept[1]


_lists = _Lists()


def set_terms(event: Event, agent: Agent) -> None:
    if agent.spend_total:
        event.terms = Terms(spend_total=agent.spend_total)
        add_spend_total(event, agent.spend_total)
    _lists.of(agent).complete(event, agent.model)


def _price(row: PriceRow) -> Price:
    read, write = (row.input if rate is None else rate for rate in (row.cache_read, row.cache_write))
    return Price(row.model, "operator", row.input, row.output, read, write)

"""Gives each event the prices that are in force for it: the operator's, else the price library's."""

import threading
from collections.abc import Iterable, Iterator

from tasks.eventlog import price_library, providers
from tasks.models.agents import Agent
from tasks.models.prices import PriceRow
from tasks.rules.events import EDITION, OTLP, Call, Event, Spend, Terms
from tasks.rules.prices import Price, Served
from tasks.rules.units import Time
from tasks.wire.usage import add_spend_total


class PriceList:
    """The prices as they stood when it was made, and with a `proposed` one as if that were set."""

    def __init__(self, proposed: PriceRow | None = None) -> None:
        self._own = {row.model: _price(row) for row in (*PriceRow.objects.all(), proposed) if row}

    def find(self, model: str, at: Time, provider: str | None = None, host: str | None = None) -> Price | None:
        if own := self._own_price(_names(Served.of(model, provider, host))):
            return own
        # The library knows that gpt-4o-2024-08-06 is gpt-4o, which the operator may have priced.
        listed = price_library.price_at(model, at, provider, host)
        return listed and (self._own_price(_spellings(listed.model)) or listed)

    def may_price(self, model: str, at: Time) -> bool:
        """Whether the name has a price, or the operator has one for it at some provider."""
        return any(_stem(own) == _stem(model) for own in self._own) or self.find(model, at) is not None

    def complete(self, event: Event, default_model: str) -> bool:
        """Add the prices that the event's terms lack. True if there was one."""
        assert event.at is not None
        terms, added = event.terms or Terms(), False
        for key, spend in _to_price(event, terms):
            if key in terms.prices or not (model := spend.model or default_model):
                continue
            if price := self.find(model, event.at, spend.provider, spend.host):
                terms.prices[key] = price
                event.terms, added = terms, True
        return added

    def correct(self, event: Event, default_model: str, model: str) -> bool:
        """Give the event's tokens of one model the price that they would get now, or none. True if it differs."""
        assert event.at is not None
        terms, changed = event.terms or Terms(), False
        for key, spend in dict(_to_price(event, terms)).items():
            old = terms.prices.get(key)
            name = spend.model or _default_then(default_model, old, spend, event.at)
            new = self.find(name, event.at, spend.provider, spend.host) if name else None
            if new != old and (name.strip().lower() == model or _is_for(old, model) or _is_for(new, model)):
                terms.prices.pop(key, None)
                terms.prices.update({key: new} if new else {})
                event.terms, changed = terms, True
        return changed

    def _own_price(self, names: Iterable[str]) -> Price | None:
        return next(filter(None, map(self._own.get, names)), None) if self._own else None


def may_be(model: str, named: str, priced_as: str, at: Time) -> bool:
    """Whether a correction of the model may concern a charge, which does not say who served it."""
    listed = price_library.price_at(named or priced_as, at)
    return _stem(model) in map(_stem, (named, priced_as, listed.model if listed else ""))


def _to_price(event: Event, terms: Terms) -> Iterator[tuple[str, Spend]]:
    for fact in (event.body, *event.carried):
        if type(fact) is Call:
            yield terms.key(spend := fact.as_spend()), spend
        if type(fact) is not Spend or fact.amount is not None:
            continue
        if not (terms.spend_total and (fact.meter or event.source == OTLP)):
            yield terms.key(fact), fact


def _default_then(default_model: str, old: Price | None, spend: Spend, at: Time) -> str:
    """The agent's default model may have changed since. Then only the old price tells what it was."""
    if old is None:
        return default_model
    listed = price_library.price_at(default_model, at, spend.provider, spend.host)
    same = _stem(old.model) in map(_stem, (default_model, listed.model if listed else ""))
    return default_model if same else old.model


def _is_for(price: Price | None, model: str) -> bool:
    return price is not None and model in ([price.model] if price.origin == "operator" else _spellings(price.model))


def _names(served: Served) -> Iterator[str]:
    """The names that the operator may have priced a call under, the most exact first."""
    if served.provider or served.host:
        for server in filter(None, (served.host, served.provider, providers.provider_id(served))):
            yield f"{server}/{served.model}"
    yield from _spellings(served.model)


def _spellings(model: str) -> list[str]:
    model = model.strip().lower()
    return [model, *(rest for _, rest in providers.prefixes(model))]


def _stem(model: str) -> str:
    return _spellings(model)[-1]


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
    event.terms = Terms(spend_total=agent.spend_total or None, edition=EDITION)
    if agent.spend_total:
        add_spend_total(event, agent.spend_total)
    _lists.of(agent).complete(event, agent.model)


def _price(row: PriceRow) -> Price:
    read, write = (row.input if rate is None else rate for rate in (row.cache_read, row.cache_write))
    return Price(row.model, "operator", row.input, row.output, read, write)

"""A running total in USD, wherever in the metadata an administrator says that the agent keeps it."""

from tasks.rules.events import SPEND_TOTAL, Event, Spend
from tasks.wire.limits import Limits
from tasks.wire.usage.figures import money

_LIMITS = Limits()


def add_spend_total(event: Event, path: str) -> None:
    amount = money(_find(event.metadata, path), _LIMITS)
    if amount is not None:
        reading = Spend(amount=amount, counter="", origin=SPEND_TOTAL, meter=SPEND_TOTAL)
        if reading not in event.carried:
            event.carried = (*event.carried, reading)


def _find(holder: object, path: str) -> object:
    """Follow a dotted path. A key may hold dots itself, as an extension's URI does."""
    if type(holder) is not dict:
        return None
    if path in holder:
        return holder[path]
    for dot in (index for index, character in enumerate(path) if character == "."):
        if (found := _find(holder.get(path[:dot]), path[dot + 1 :])) is not None:
            return found
    return None

"""Tallies as rows of exact amounts."""

from collections.abc import Sequence
from typing import NamedTuple

from tasks.rules.tally import AMOUNTS, Tally
from tasks.rules.units import Money, money_text


class Figures(NamedTuple):
    currency: str
    amounts: dict[str, str | None]  # None: not known


def exact(tallies: Sequence[Tally]) -> list[list[Figures]]:
    """A row for each currency of each tally. No digit is rounded away, and zeros are added so that all line up."""
    every = (each.amount(currency, name) for each in tallies for currency in each.money for name in AMOUNTS)
    places = max([2, *(len(money_text(amount).partition(".")[2]) for amount in every if amount)])
    return [
        [
            Figures(currency, {name: _text(each.amount(currency, name), places) for name in AMOUNTS})
            for currency in sorted(each.money)
        ]
        for each in tallies
    ]


def _text(amount: Money | None, places: int) -> str | None:
    if amount is None:
        return None
    whole, _, fraction = money_text(amount).partition(".")
    return f"{whole}.{fraction:0<{places}}"

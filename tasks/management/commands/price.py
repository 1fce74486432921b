"""Operators' own prices."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any, TypeVar

from django.core.management.base import CommandError
from django.template.defaultfilters import pluralize

from tasks.management.base import ActionsCommand, AddAction
from tasks.queries.prices import RATES, own_prices, rate_texts, unpriced
from tasks.rules.access import COMMAND_LINE
from tasks.rules.refusals import Refused
from tasks.services import prices

T = TypeVar("T")


class Command(ActionsCommand):
    help = "Set, list or remove your own prices, in USD for a million tokens."

    def add_actions(self, action: AddAction) -> None:
        model, rate = _argument(prices.read_model), _argument(prices.read_rate)
        setting = action("set", help="Price a model, and its tokens that have no price yet.")
        setting.add_argument("model", type=model)
        setting.add_argument("--input", type=rate, required=True, metavar="USD")
        setting.add_argument("--output", type=rate, required=True, metavar="USD")
        setting.add_argument("--cache-read", type=rate, metavar="USD", help="as --input unless set")
        setting.add_argument("--cache-write", type=rate, metavar="USD", help="as --input unless set")
        action("list", help="Your prices, then the models that have none.")
        action("remove", help="Go back to the list price.").add_argument("model", type=model)

    def set(self, model: str, **options: Any) -> None:
        tasks = prices.set_price(COMMAND_LINE, model, **{kind: options[kind] for kind in RATES}) or 0
        self.stdout.write(f"Set the price of {model}, and priced the tokens of {tasks} task{pluralize(tasks)}.")

    def remove(self, model: str, **options: Any) -> None:
        if not prices.remove_price(COMMAND_LINE, model):
            raise CommandError(f"You have set no price for {model}.")
        self.stdout.write(f"Removed your price for {model}.")

    def list(self, **options: Any) -> None:
        for price in own_prices():
            shown = " ".join(f"--{kind.replace('_', '-')} {rate}" for kind, rate in rate_texts(price).items())
            self.stdout.write(f"{price.model} {shown}")
        for row in unpriced(None, limit=1000):
            model = repr(row.model) if row.model else "no model named"  # Quoted, since an agent chose the name.
            self.stdout.write(f"unpriced: {model}, {row.tokens:,} tokens of agent {row.agent!r}")


def _argument(read: Callable[[str], T]) -> Callable[[str], T]:
    def checked(text: str) -> T:
        try:
            return read(text)
        except Refused as error:
            raise ArgumentTypeError(error) from None

    return checked

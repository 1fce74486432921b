"""Operators' own prices."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any, TypeVar

from django.core.management.base import CommandError
from django.template.defaultfilters import pluralize

from tasks.eventlog.repricing import Change
from tasks.management.base import ActionsCommand, AddAction
from tasks.queries.prices import RATES, own_prices, rate_texts, unpriced
from tasks.rules.access import COMMAND_LINE
from tasks.rules.refusals import Refused
from tasks.rules.units import Time
from tasks.services import prices

T = TypeVar("T")


class Command(ActionsCommand):
    help = "Set, correct, list or remove your own prices, in USD for a million tokens."

    def add_actions(self, action: AddAction) -> None:
        model, rate = _argument(prices.read_model), _argument(prices.read_rate)
        setting = action("set", help="Price a model, and its tokens that have no price yet.")
        setting.add_argument("model", type=model)
        setting.add_argument("--input", type=rate, required=True, metavar="USD")
        setting.add_argument("--output", type=rate, required=True, metavar="USD")
        setting.add_argument("--cache-read", type=rate, metavar="USD", help="as --input unless set")
        setting.add_argument("--cache-write", type=rate, metavar="USD", help="as --input unless set")
        setting.add_argument("--dry-run", action="store_true", help="say what it would change, and set nothing")
        correcting = action("correct", help="Price a model's past charges again, at the prices that are set now.")
        correcting.add_argument("model", type=model)
        correcting.add_argument("--reason", default="", help="kept with each task, and in the audit log")
        correcting.add_argument("--since", type=_argument(prices.read_since), metavar="DATE", help="in UTC")
        correcting.add_argument("--dry-run", action="store_true", help="say what it would change, and change nothing")
        action("list", help="Your prices, then the models that have none.")
        action("remove", help="Go back to the list price.").add_argument("model", type=model)

    def set(self, model: str, dry_run: bool, **options: Any) -> None:
        rates = {kind: options[kind] for kind in RATES}
        if dry_run:
            self._preview(prices.preview(COMMAND_LINE, model, **rates))
            return
        tasks = prices.set_price(COMMAND_LINE, model, **rates) or 0
        self.stdout.write(f"Set the price of {model}, and priced the tokens of {tasks} task{pluralize(tasks)}.")

    def correct(self, model: str, reason: str, since: Time | None, dry_run: bool, **options: Any) -> None:
        if dry_run:
            self._preview(prices.preview(COMMAND_LINE, model, since))
        else:
            self.stdout.write(f"Corrected {_said(prices.correct_price(COMMAND_LINE, model, reason, since))}.")

    def _preview(self, found: prices.Preview) -> None:
        for label, price in (("Now", found.current), ("Proposed", found.proposed)):
            if price:
                self.stdout.write(f"{label}: {_flags(price)}")
        if found.proposed:
            self.stdout.write(f"Setting it would price the tokens of {_said(found.setting)}.")
        self.stdout.write(f"Correcting past charges would change {_said(found.correcting)}.")
        if found.unexamined:
            self.stdout.write(f"Up to {found.unexamined:,} older tasks may change too.")

    def remove(self, model: str, **options: Any) -> None:
        if not prices.remove_price(COMMAND_LINE, model):
            raise CommandError(f"You have set no price for {model}.")
        self.stdout.write(f"Removed your price for {model}.")

    def list(self, **options: Any) -> None:
        for price in own_prices():
            self.stdout.write(f"{price.model} {_flags(price)}")
        for row in unpriced(None, limit=1000):
            model = repr(row.model) if row.model else "no model named"  # Quoted, since an agent chose the name.
            self.stdout.write(f"unpriced: {model}, {row.tokens:,} tokens of agent {row.agent!r}")


def _flags(price: object) -> str:
    return " ".join(f"--{kind.replace('_', '-')} {rate}" for kind, rate in rate_texts(price).items())


def _said(change: Change) -> str:
    tasks = f"{change.tasks:,} task{pluralize(change.tasks)}"
    return f"{tasks}, from {change.before} to {change.after}" if change.tasks else tasks


def _argument(read: Callable[[str], T]) -> Callable[[str], T]:
    def checked(text: str) -> T:
        try:
            return read(text)
        except Refused as error:
            raise ArgumentTypeError(error) from None

    return checked

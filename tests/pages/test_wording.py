from decimal import Decimal

import pytest

from dashboard.wording import duration, money, total_spend, window_spend
from tasks.rules.task import Ledger, Task
from tasks.rules.units import SECOND, to_money


def usd(text):
    return to_money(Decimal(text))


@pytest.mark.parametrize(
    ("amount", "shown"),
    [
        ("0", "$0.00"),
        ("0.2", "$0.20"),
        ("0.355", "$0.355"),
        ("0.00123456", "$0.00123"),
        ("0.000000001", "$0.000000001"),
        ("0.99999", "$1.00"),
        ("1234.565", "$1,234.57"),
        ("1e15", "$1,000,000,000,000,000.00"),
    ],
)
def test_money(amount, shown):
    assert money(usd(amount)) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0, "0 s"), (0.0004, "<1 ms"), (0.25, "250 ms"), (59.99, "59.9 s"), (90, "1 min 30 s"), (90_000, "1 d 1 h")],
)
def test_duration(seconds, shown):
    assert duration(round(seconds * SECOND)) == shown


@pytest.mark.parametrize(
    ("ledger", "shown"),
    [
        (Ledger(total=usd("4")), "none reported"),
        (Ledger(window_reported=True), "$0.00"),
        (Ledger(window=usd("0.35"), window_reported=True), "$0.35"),
        (Ledger(window=usd("1.009"), uncertain=usd("1.002"), window_reported=True), "at least $1.00, at most $2.02"),
    ],
)
def test_the_window_never_claims_more_than_is_known(ledger, shown):
    assert window_spend(Task("a", "t", requested_at=1, ledgers={"USD": ledger})) == shown


def test_a_window_with_no_known_start_has_no_known_cost():
    assert window_spend(Task("a", "t", state="canceled", ended_at=1, ledgers={"USD": Ledger(5)})) == "not known"


def test_a_total_keeps_currencies_apart_and_says_what_it_lacks():
    task = Task("a", "t", ledgers={"USD": Ledger(usd("1")), "EUR": Ledger(usd("2"))}, unpriced=Ledger(1200))
    assert total_spend(task) == "2.00 EUR + $1.00 + 1,200 unpriced tokens"
    assert total_spend(Task("a", "t")) == "not reported"

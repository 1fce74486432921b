"""Operators' prices, and what they do for tokens that had none."""

import pytest
from django.core.management import CommandError, call_command

from tasks.queries import prices as price_queries
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, prices
from tests.support import events as ev
from tests.usage.helpers import adk, figures, price, send, span, trace, update

pytestmark = pytest.mark.django_db
TOKENS = {"input": 100, "output": 10}


def unpriced(scope=None):
    return [row[:4] for row in price_queries.unpriced(scope, 10)]


def test_a_new_price_prices_what_had_none_and_nothing_else():
    send(ev.spend("t", model="Proxy/House", tokens=TOKENS), ev.spend("u", model="other", tokens={"input": 5}))
    assert unpriced() == [("worker", "Proxy/House", 1, 110), ("worker", "other", 1, 5)]
    assert unpriced(frozenset({"someone-else"})) == []
    assert price() == 1
    assert figures() == (100, 10, 0, "0.12")
    assert unpriced() == [("worker", "other", 1, 5)]


def test_a_changed_or_removed_price_leaves_the_past():
    price()
    send(ev.spend("t", model="house", tokens=TOKENS))
    assert price(input=0, output=0) == 0
    send(ev.spend("t", model="house", tokens=TOKENS))
    prices.remove_price(COMMAND_LINE, "house")
    send(ev.spend("t", model="house", tokens=TOKENS))
    assert figures() == (300, 30, 110, "0.12")


def test_the_operators_price_wins_also_for_a_dated_name():
    price("gpt-4o")
    send(ev.spend("t", model="gpt-4o-2024-08-06", tokens=TOKENS))
    assert figures()[3] == "0.12"


def test_a_default_model_prices_what_named_none():
    price()
    send(update(1, adk("a", 100, 10)), ev.spend("t", model="other", tokens={"input": 5}, at=2))
    assert unpriced()[0] == ("worker", "", 1, 110)
    prices.price_agent(agents.save("worker", model="house"))
    assert figures() == (105, 10, 5, "0.12")


def test_a_model_that_only_a_span_named_can_be_priced():
    send(update(1, adk("a", 100, 10)))
    named = {"gcp.vertex.agent.event_id": "a", "gen_ai.request.model": "house"}
    trace(span(1, task="t", tokens=(100, 10), extra=named))
    price()
    assert (figures(), unpriced()) == ((100, 10, 0, "0.12"), [])


def test_an_absurd_cost_is_not_charged():
    price(input=1_000_000)
    send(ev.spend("t", model="house", tokens={"input": 10**11}))
    assert figures() == (10**11, 0, 10**11, None)


@pytest.mark.parametrize(
    ("rate", "cause"),
    [("1,5", "must be a number"), ("-1", "from 0 to"), ("nan", "from 0 to"), ("1e-12", "too small")],
)
def test_a_bad_rate_is_named(rate, cause):
    with pytest.raises(CommandError, match=f"--input: .*{cause}"):
        call_command("price", "set", "house", f"--input={rate}", "--output=1")
    assert price_queries.own_prices() == []


def test_list_and_remove(capsys):
    send(ev.spend("t", model="other", tokens=TOKENS))
    call_command("price", "set", "House", "--input", "2", "--output", "6", "--cache-read", "0.30")
    call_command("price", "list")
    assert capsys.readouterr().out.splitlines()[1:] == [
        "house --input 2 --output 6 --cache-read 0.3",
        "unpriced: 'other', 110 tokens of agent 'worker'",
    ]
    call_command("price", "remove", "house")
    with pytest.raises(CommandError, match="no price for house"):
        call_command("price", "remove", "house")

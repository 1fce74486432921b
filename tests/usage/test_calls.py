"""Model calls that are reported as they begin and end: their charges, their estimates, and what overlaps them."""

from decimal import Decimal
from itertools import product
from random import Random

import pytest

from tasks import clock
from tasks.models.derived import CallRow, Checkpoint
from tasks.models.log import TaskRow
from tasks.queries import calls as call_rows
from tasks.queries.prices import unpriced
from tasks.queries.tasks import task_named
from tasks.rules import flights
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import to_datetime
from tasks.services import agents, erasure, exports, imports, prices
from tasks.services.rebuild import rebuild
from tests.rules.test_properties import empty_database
from tests.support import events as ev
from tests.support.recording import send, task, time_at, usd
from tests.usage import helpers

pytestmark = pytest.mark.django_db

USED = {"input": 2000, "output": 500}  # 0.01 USD at gpt-4o's 2.50 and 10 for a million


def begin(id, at, model="gpt-4o", **fields):
    return ev.call("t", id, "inFlight", at=at, since=at, model=model, size={"input": 8400}, **fields)


def tell(id, state, since, at, output=None, model="gpt-4o", **fields):
    size = {"input": 8400} | ({} if output is None else {"output": output})
    return ev.call("t", id, state, at=at, since=since, model=model, size=size, **fields)


def finish(id, since, at, tokens=USED, **fields):
    return tell(id, "finished", since, at, 2100, tokens=tokens, **fields)


def rows():
    view = task_named(None, "worker", "t")
    return call_rows.of_task(view.pk, view.task)


def estimate(kind):
    [found] = task("t")["estimate"]
    return Decimal(found[kind])


def test_a_cancel_that_aborts_a_call():
    send(
        ev.status("t", "working", at=0),
        begin("a", 1),
        finish("a", 1, 3),
        begin("b", 4),
        tell("b", "inFlight", 4, 8, 840),
    )
    assert task("t")["calls"] == {"finished": 1, "inFlight": 1, "aborted": 0}
    assert (task("t")["atLeast"], estimate("inFlight")) == (True, Decimal("0.007"))

    send(ev.cancel_request("t", at=9), ev.status("t", "canceled", at=10), tell("b", "aborted", 4, 10.005, 1260))
    found = task("t")
    assert found["calls"] == {"finished": 1, "inFlight": 0, "aborted": 1}
    assert usd("t") == {"total": "0.01", "before": "0.01", "window": "0", "after": "0", "uncertain": "0"}
    assert found["estimate"] == [
        {"currency": "USD", "aborted": "0.008", "withoutUsage": "0", "inFlight": "0", "window": "0.0005"}
    ]
    assert (found["atLeast"], found["spend"][0]["windowReported"], found["checks"]) == (True, False, [])
    assert found["tokens"] == USED | {"unpriced": 0}
    assert [(call.state, call.since, call.at) for call in rows()] == [
        ("finished", time_at(1), time_at(3)),
        ("aborted", time_at(4), time_at(10.005)),
    ]


def total():
    found = task("t")
    return found["spend"][0]["total"], found["tokens"]["input"], found["tokens"]["output"], found["tokens"]["unpriced"]


def by_span(n, since, at, used=(2000, 500), **more):
    extra = {"gen_ai.request.model": "gpt-4o"} | more
    helpers.trace(helpers.span(n, task="t", tokens=used, during=(since, at), extra=extra))


def by_adk(n, since, at, used=(2000, 500)):
    send(helpers.update(at, helpers.adk(f"e{n}", *used)))


def by_total(n, since, at):
    send(helpers.update(at, {"usage": {"prompt_tokens": 2000 * n, "completion_tokens": 500 * n}}))


OTHERS = {
    "span": by_span,
    "named span": lambda n, *span: by_span(n, *span, **{"gen_ai.response.id": f"r{n}"}),
    "misnamed span": lambda n, *span: by_span(n, *span, **{"gen_ai.response.id": f"run-{n}"}),
    "adk": by_adk,
    "total": by_total,
    "own tokens": lambda n, since, at: send(ev.spend("t", tokens=USED, at=at)),
    "own model": lambda n, since, at: send(ev.spend("t", tokens=USED, model="openai/gpt-4o", at=at)),
    "own cost": lambda n, since, at: send(ev.spend("t", "0.01", model="gpt-4o", at=at)),
}


@pytest.mark.parametrize("other", OTHERS)
def test_another_report_of_the_same_calls_adds_nothing_and_leaves_their_span_and_price(other):
    for lag, default, usage in product((-0.1, 0.1), ("", "o1"), (USED, None)):
        if other == "own cost" and not usage:
            continue
        with empty_database():
            agents.save("worker", model=default)
            send(ev.calls_seen("t", at=0))
            for n in (1, 2):
                OTHERS[other](n, 10 * n, 10 * n + 2 + lag)
                send(begin(f"c{n}", 10 * n), finish(f"c{n}", 10 * n, 10 * n + 2, usage, responseId=f"r{n}"))
            assert total() == ("0.02", 4000, 1000, 0), (lag, default, usage)
            spans = [(charge.start, charge.at) for charge in helpers.charges()]
            assert spans == [(time_at(10), time_at(12)), (time_at(20), time_at(22))]
            assert (task("t")["estimate"], task("t")["atLeast"], task("t")["calls"]["finished"]) == ([], False, 2)


@pytest.mark.parametrize("other", OTHERS)
def test_nothing_counts_twice_when_only_the_ends_of_calls_are_reported(other):
    for lag, announced in product((-0.1, 0.1), (False, True)):
        with empty_database():
            send(ev.calls_seen("t", at=0) if announced else ev.status("t", "working", at=0))
            for n in (1, 2):
                OTHERS[other](n, 10 * n, 10 * n + 2 + lag)
                send(finish(f"c{n}", 10 * n, 10 * n + 2, responseId=f"r{n}"))
            assert total() == ("0.02", 4000, 1000, 0), (lag, announced)


@pytest.mark.parametrize("at", [2, 6])
def test_a_span_of_another_response_is_another_call(at):
    send(ev.calls_seen("t", at=0), begin("a", 3), finish("a", 3, 4, responseId="r1"))
    by_span(1, at - 1, at, (1000, 100), **{"gen_ai.response.id": "r2"})
    assert total() == ("0.0135", 3000, 600, 0)


def test_other_spend_adds():
    send(begin("a", 1), finish("a", 1, 3), ev.spend("t", "0.005", at=4), ev.spend("t", "0.004", model="dall-e", at=5))
    assert total() == ("0.019", 2000, 500, 0)


def test_an_agents_running_total_pays_for_the_calls_and_aborted_ones_are_still_estimated():
    agents.save("worker", spend_total="cost")
    send(begin("a", 1), finish("a", 1, 3), begin("b", 4), helpers.update(5, {"cost": "0.03"}))
    send(tell("b", "aborted", 4, 6, 420))
    assert (total(), estimate("aborted")) == (("0.03", 2000, 500, 0), Decimal("0.006"))


def test_what_a_framework_reported_of_an_aborted_call_is_not_estimated_again():
    send(begin("a", 1), ev.status("t", "canceled", at=3), tell("a", "aborted", 1, 3.01, 1260))
    by_adk(1, 1, 2, (2000, 100))
    assert (total(), estimate("aborted")) == (("0.006", 2000, 100, 0), Decimal("0.002"))


def test_a_call_that_two_layers_see_counts_once_but_a_reused_id_is_a_new_call():
    send(*(finish(id, since, at, responseId="r") for id, since, at in [("a", 1, 3), ("b", 1, 3.1), ("c", 4, 5)]))
    assert (total()[0], task("t")["calls"]["finished"], [call.id for call in rows()]) == ("0.02", 2, ["a", "c"])


@pytest.mark.parametrize("tokens", [None, {"input": 0, "output": 0}])
def test_a_call_without_usage_is_estimated_until_it_has_some(tokens):
    send(finish("a", 1, 3, tokens))
    assert (task("t")["spend"], task("t")["atLeast"], estimate("withoutUsage")) == ([], True, Decimal("0.01"))
    send(finish("a", 1, 4))
    assert (total()[0], task("t")["estimate"], task("t")["calls"]["finished"]) == ("0.01", [], 1)
    assert [call.has_usage for call in rows()] == [True]


def test_a_failed_call_costs_nothing():
    send(begin("a", 1), tell("a", "failed", 1, 2), ev.status("t", "canceled", at=3))
    assert (task("t")["estimate"], task("t")["atLeast"], set(task("t")["calls"].values())) == ([], False, {0})


def test_a_canceled_task_whose_calls_nobody_sees_has_a_lower_bound():
    send(ev.status("t", "canceled", at=1), ev.status("done", "completed", at=1))
    assert (task("t")["calls"], task("t")["atLeast"], task("done")["atLeast"]) == (None, True, False)


def test_the_window_has_whole_calls_that_began_in_it_and_the_share_of_others():
    send(begin("a", 1), tell("a", "inFlight", 1, 5, 1680), ev.cancel_request("t", at=5), finish("a", 1, 6))
    send(finish("b", 7, 8), begin("c", 9), tell("c", "aborted", 9, 10, 420), ev.status("t", "canceled", at=10))
    assert (usd("t")["window"], usd("t")["uncertain"]) == ("0.01", "0.01")
    assert estimate("window") == Decimal("0.001") + Decimal("0.01") + Decimal("0.006")


def test_the_providers_figures_and_earlier_calls_sharpen_an_estimate():
    send(finish("a", 1, 2, {"input": 2800, "output": 700}), tell("b", "aborted", 3, 4, 2100))
    assert 3300 < task("t")["estimatedTokens"]["total"] <= 3500  # 2,500 at the usual bytes to a token
    send(tell("b", "aborted", 3, 3.5, tokens={"input": 10}))
    assert task("t")["estimatedTokens"] == {"total": 10, "unpriced": 0, "callsWithUnseenOutput": 1}


@pytest.mark.parametrize(("ends", "active"), [(10.2, False), (15, True), (None, True)])
def test_a_call_that_outlives_a_cancel_is_activity(ends, active):
    send(begin("a", 1), ev.status("t", "canceled", at=10), *([tell("a", "aborted", 1, ends)] if ends else []))
    assert task("t")["checks"] == ["active_after_cancel"] * active


def test_the_report_of_an_abort_has_time_to_arrive():
    now = to_datetime(clock.now() + 600 * 10**6)
    send(begin("a", now), ev.status("t", "canceled", at=now))
    assert (task("t")["calls"]["inFlight"], task("t")["checks"]) == (1, [])


@pytest.mark.parametrize(
    "sign",
    [ev.stream_closed("t", at=5), ev.event("gap", {"taskId": "t", "events": 1}, 5), ev.status("t", "working", at=999)],
)
def test_a_call_whose_reporter_went_away_is_no_longer_in_flight_until_it_is_heard_of(sign):
    send(begin("a", 1), ev.stream_closed("t", at=2), source="reporter")
    send(tell("a", "inFlight", 1, 3))
    send(ev.stream_closed("t", at=4), source="stream")
    assert task("t")["calls"] == {"finished": 0, "inFlight": 1, "aborted": 0}
    send(sign)
    assert (task("t")["calls"], rows()[0].state) == ({"finished": 0, "inFlight": 0, "aborted": 1}, "lost")
    send(finish("a", 1, 1000))
    assert (task("t")["calls"], task("t")["estimate"]) == ({"finished": 1, "inFlight": 0, "aborted": 0}, [])


def test_setting_and_correcting_a_price_reaches_estimates():
    send(tell("a", "aborted", 1, 2, 420, "house"), begin("b", 3, "house"))
    assert (task("t")["estimate"], task("t")["estimatedTokens"]["unpriced"]) == ([], 4100)
    assert [row[:4] for row in unpriced(None, 10)] == [("worker", "house", 1, 4100)]
    helpers.price()
    assert (estimate("aborted"), estimate("inFlight"), unpriced(None, 10)) == (Decimal("2.2"), 2, [])
    helpers.price(input=10, output=20)
    assert estimate("aborted") == Decimal("2.2")
    change = prices.correct_price(COMMAND_LINE, "house", "Mistyped")
    assert (estimate("aborted"), str(change.after)) == (Decimal("0.022"), "0 USD (an estimated 0.042 USD more)")


def test_a_stated_cost_wins_in_its_own_currency():
    send(ev.cancel_request("t", at=2), finish("a", 1, 3, amount="0.4", currency="eur"))
    assert [(row["currency"], row["total"]) for row in task("t")["spend"]] == [("EUR", "0.4")]
    assert [(row["currency"], row["window"]) for row in task("t")["estimate"]] == [("EUR", "0.1")]


def long_story(random):
    events = [ev.cancel_request("t", at=200.1), ev.status("t", "canceled", at=230.1)]
    for n in range(100):
        since, end = 3 * n, random.choice([{"tokens": USED}, {"tokens": USED, "responseId": f"r{n}"}, {}])
        events += [begin(f"c{n}", since), tell(f"c{n}", "inFlight", since, since + 1, 500)]
        events.append(tell(f"c{n}", random.choice(["finished", "finished", "aborted"]), since, since + 3.5, 900, **end))
        events += [helpers.update(since + 3.7, helpers.adk(f"e{n}", 2000, 500))] * (n % 4 == 0)
    return [event | {"id": f"e{n}"} for n, event in enumerate(events)]


def test_the_same_in_any_order_and_after_rebuild_export_and_erasure():
    def result():
        return {key: task("t")[key] for key in ("spend", "tokens", "calls", "estimate", "checks")}, rows()

    events = long_story(random := Random(1))
    with empty_database():
        send(*events)
        expected, exported = result(), b"".join(exports.lines())
        assert Checkpoint.objects.exists() and len(expected[1]) == sum(expected[0]["calls"].values()) == 100
    with empty_database():
        imports.import_file(COMMAND_LINE, "export", [exported], None, print, trusted=True)
        assert result() == expected
    late = [event for event in events[-30:] if random.random() < 0.3]
    early = [event for event in events if event not in late]
    send(*random.sample(early, len(early)))
    for event in random.sample(late, len(late)):
        send(event, event, random.choice(early))
    assert result() == expected
    count = CallRow.objects.count()
    rebuild()
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    assert (result(), CallRow.objects.count()) == (expected, count)


def test_a_report_with_no_id_may_be_repeated():
    send(finish("a", 1, 2), finish("a", 1, 2), tell("a", "inFlight", 1, 2), *[tell("b", "aborted", 3, 4)] * 2)
    assert (total()[0], task("t")["calls"]) == ("0.01", {"finished": 1, "inFlight": 0, "aborted": 1})


def test_a_finished_call_adds_less_to_the_stored_task_than_a_counter_does():
    for n in range(60):
        used = {"input": 2000 + n, "output": 500}
        counted = ev.spend("u", tokens=used, model="gpt-4o", counter=f"response:chatcmpl-{n:029}", at=n)
        send(finish(f"c{n}", n, n + 0.5, used, responseId=f"chatcmpl-{n:029}"), counted)
    sizes = {id: len(folded) for id, folded in TaskRow.objects.values_list("a2a_id", "folded")}
    assert sizes["t"] < sizes["u"]


def test_calls_in_flight_are_bounded(monkeypatch):
    monkeypatch.setattr(flights, "MOST_OPEN", 3)
    send(*(begin(f"c{n}", n) for n in range(50)))
    assert (task("t")["calls"], estimate("aborted")) == (
        {"finished": 0, "inFlight": 3, "aborted": 47},
        Decimal("0.235"),
    )


def test_the_largest_figures_are_stored():
    most = {"input": 10**15, "output": 10**15}
    send(*(ev.call("t", state, state, model="gpt-4o", size=most, tokens=most) for state in ("finished", "aborted")))
    assert (task("t")["tokens"]["unpriced"], task("t")["estimatedTokens"]["unpriced"]) == (2 * 10**15, 2 * 10**15)


@pytest.mark.parametrize("sign", [{"output": 2100}, {"tokens": USED}, {"amount": "0.01"}])
def test_a_call_that_fails_in_mid_answer_is_not_free(sign):
    send(begin("a", 1), tell("a", "failed", 1, 3, **sign))
    assert (task("t")["calls"]["aborted"], task("t")["atLeast"], estimate("aborted")) == (1, True, Decimal("0.01"))


@pytest.mark.parametrize("state", ["finished", "aborted"])
def test_a_call_with_only_a_cost_has_its_share_of_the_window(state):
    send(ev.cancel_request("t", at=4), ev.call("t", "a", state, since=1, at=5, amount="1"))
    assert estimate("window") == Decimal("0.25")

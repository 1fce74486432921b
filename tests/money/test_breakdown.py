"""Where the money went."""

import csv
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tasks.alerts import incidents
from tasks.derived.derive import catch_up
from tasks.models.alerts import Alert
from tasks.models.log import TaskRow
from tasks.models.spend import SpendSum
from tasks.queries import breakdown, burn
from tasks.queries.breakdown import GROUPINGS, Breakdown, BreakdownForm
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import UNIT
from tasks.services import agent_lifecycle, alert_settings, prices, tokens
from tasks.services.rebuild import rebuild
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

ALL = "/spend?range=all"


def read(scope=None, **given):
    catch_up()
    return Breakdown(BreakdownForm({"range": "all"} | given), scope)


def dollars(by, scope=None):
    groups = read(scope, by=by).groups()
    return [(group.name, Decimal(group.tally.amount("USD", "total") or 0) / UNIT) for group in groups]


def test_completed_runs_are_in_the_total_and_rows_lead_to_them(viewer):
    for id in "ab":
        send(ev.task(id), ev.spend(id, "7.34", model=f"model-{id}"), ev.status(id, "completed"))
    send(ev.task("quiet"), ev.spend("euro", "2", currency="EUR"))
    page = viewer.get("/spend?by=model")
    assert "All spend 2.00 EUR + $14.68 1 task reported no spend." in text_of(page)
    text = text_of(viewer.get(link(page, "model-a")))
    assert "worker/a 100% $7.34" in text and "worker/b" not in text
    text = text_of(viewer.get(link(page, "No model named")))
    assert "worker/euro" in text and "worker/quiet not reported" in text and "worker/a" not in text
    assert "$7.34" in text_of(viewer.get(link(viewer.get("/spend?by=workflow"), "worker/a")))


def test_what_a_total_lacks_is_said(viewer):
    send(ev.spend("t", "1", at=1), ev.spend("t", model="homemade", tokens={"input": 70, "output": 7}, at=2))
    send(ev.call("t", "c", "aborted", model="gpt-4o", tokens={"input": 1_000_000}, at=3))
    text = text_of(viewer.get(f"{ALL}&by=model"))
    assert "All spend at least $1.00 Estimate for unreported calls, in no total: ≈" in text
    assert "homemade not priced lacks 77 unpriced tokens" in text


def test_a_task_in_two_workflows_counts_once_and_a_limited_reader_sees_only_theirs(db):
    send(ev.task("first", at=0), ev.delegated("first", "shared", to_agent="own", at=1), ev.spend("first", "1", at=1))
    send(ev.delegated("second", "shared", at=2), ev.spend("second", "2", at=2), agent="own")
    send(ev.spend("shared", "10", at=3), agent="own")
    assert dollars("workflow") == [("worker/first", 11), ("own/second", 2)]
    assert dollars("workflow", frozenset({"own"})) == [("own/second", 12)]
    assert dollars("workflow", frozenset({"worker"})) == [("worker/first", 1)]
    assert dollars("agent", frozenset({"own"})) == [("own", 12)]


def test_every_grouping_adds_up_in_any_order_and_a_rebuild_mends_the_sums(db):
    chance, events = random.Random(7), []
    for n in range(12):
        events += [ev.task(f"t{n}", type=chance.choice("xy"), at=0), ev.delegated(f"t{n}", f"t{n * n % 12}", at=1)]
        for _ in range(10):
            at, model = chance.uniform(2, 3_000_000), chance.choice(["m", "n", None])
            events.append(ev.spend(f"t{n}", "999999999.000000001", model=model, at=at))
    chance.shuffle(events)
    for start in range(0, len(events), 30):
        send(*events[start : start + 30])
        catch_up()
    expected = 120 * 999_999_999_000_000_001
    for by in GROUPINGS:
        found = read(by=by)
        assert sum(group.tally.amount("USD", "total") for group in found.groups()) == expected
        assert sum(figures.amount("USD", "total") or 0 for _, figures in found.steps) == expected
        assert not found.total.count("unreported")
    before = sorted(SpendSum.objects.values_list())
    SpendSum.objects.update(tally='{"counts":{"unreported":9}}')
    rebuild()
    assert sorted(SpendSum.objects.values_list()) == before


def test_the_api_and_csv(client, db):
    send(ev.spend("t", "1.5", model="=m", at=1), ev.spend("t", "2", at=7200), ev.spend("t", "3", currency="EUR", at=1))
    headers = {"Authorization": f"Bearer {tokens.add(COMMAND_LINE, 'reader', 'viewer', None)}"}
    answer = client.get("/api/v1/spend?range=all&by=model&currency=USD&limit=1", headers=headers).json()
    assert answer["total"]["spend"] == [{"currency": "EUR", "total": "3"}, {"currency": "USD", "total": "3.5"}]
    assert [group["name"] for group in answer["groups"]] == [None]
    assert answer["others"]["spend"] == [{"currency": "USD", "total": "1.5"}]
    hour = f"since={ev.stamp(0)}&until={ev.stamp(3600)}".replace("+00:00", "Z")
    text = client.get(f"/api/v1/spend.csv?{hour}&by=model&currency=USD", headers=headers).getvalue().decode()
    rows = [(row["name"], row["currency"], row["total"]) for row in csv.DictReader(text.splitlines())]
    assert rows == [("'=m", "USD", "1.5"), ("", "EUR", "3")]
    assert text.splitlines()[0] == ",".join(breakdown.COLUMNS)


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("by=colour", "is not one of agent"),
        ("since=2026-01-01", "both since and until"),
        ("since=2026-01-02&until=2026-01-01", "must be after since"),
        ("since=2026-01-01T00:30&until=2026-01-02", "whole hour"),
    ],
)
def test_bad_parameters_are_named(viewer, query, error):
    page = viewer.get(f"/spend/breakdown?{query}")
    assert page.status_code == 400 and error in page.text


def test_a_charge_in_the_future_is_not_burning_now(viewer):
    alert_settings.set_limit(COMMAND_LINE, None, "USD", None, 5 * UNIT)
    send(ev.spend("later", "900", at=datetime.now(UTC) + timedelta(days=40)), ev.spend("now", "1"))
    assert burn.ranked(TaskRow.objects.all()) == [TaskRow.objects.get(a2a_id="now").pk]
    incidents.scan()
    assert not Alert.objects.exists()
    text = text_of(viewer.get("/spend"))
    assert "All spend $1.00 1 charge of $900.00 is dated in the future" in text and "$1.00 / min" in text
    assert "All spend $901.00" in text_of(viewer.get(ALL))


def test_prices_corrections_and_renames_show(db):
    send(ev.spend("t", model="house", tokens={"input": 1_000_000}, at=1))
    assert read().total.count("unpriced_tokens") == 1_000_000
    prices.set_price(COMMAND_LINE, "house", input=300 * UNIT, output=UNIT)
    assert dollars("model") == [("house", 300)] and not read().total.count("unpriced_tokens")
    prices.set_price(COMMAND_LINE, "house", input=3 * UNIT, output=UNIT)
    prices.correct_price(COMMAND_LINE, "house", "A typo")
    agent_lifecycle.rename(COMMAND_LINE, "worker", "writer")
    assert dollars("agent") == dollars("type") == [("writer", 3)]


def test_a_bare_message_counts_for_its_agent_but_not_as_a_silent_task(viewer):
    reply = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]}
    send(*(ev.event("message", reply | {"taskId": id}, at=1) for id in ("paid", "free")), ev.spend("paid", "2", at=2))
    assert dollars("agent") == [("worker", 2)] and not read().total.count("unreported")
    for by in ("task", "workflow"):
        assert viewer.get(link(viewer.get(f"{ALL}&by={by}"), "worker/paid"), follow=True).status_code == 200


def test_a_charge_in_the_future_passes_a_spend_limit_and_the_alert_says_so(db):
    alert_settings.set_limit(COMMAND_LINE, None, "USD", 5 * UNIT, None)
    send(ev.task("later"), ev.spend("later", "900", at=datetime.now(UTC) + timedelta(hours=3)), ev.spend("now", "6"))
    incidents.scan()
    assert {a.a2a_id: "dated in the future" in a.text for a in Alert.objects.all()} == {"later": True, "now": False}

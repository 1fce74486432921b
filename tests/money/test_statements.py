"""Statements: as a page, as CSV and as JSON."""

import hashlib
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tasks.rules import periods
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import to_time
from tasks.services import people
from tasks.services.policies import set_policy
from tests.money.story import MARCH, asked, sheet, statement
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send, task

SHARES = ("billable", "writtenOff", "undecided", "notCanceled")


@pytest.fixture
def month(db):
    set_policy(COMMAND_LINE, "billed", "bill")
    send(
        *asked("billed", type="billed"),
        ev.spend("billed", "1.000000001", at=1),
        ev.chunk("billed", "whole", "done", last=True, at=2),
        ev.chunk("billed", "part", "half", at=3),
        ev.spend("billed", "0.2", at=11),
        ev.spend("billed", "0.03", since=ev.stamp(5), at=11.5),
        ev.spend("billed", "0.004", at=20),
        *asked("open", ev.spend("open", "10", at=11), ev.spend("open", "7", currency="EUR", at=1)),
        *asked("ignored", ev.spend("ignored", "100", at=11), ends="completed"),
        *asked("silent"),
        *asked("tokens", ev.spend("tokens", model="unheard-of", tokens={"input": 30, "output": 12}, at=11)),
        *[ev.spend("late", "5000", at=0), ev.status("late", "completed", at=1), ev.cancel_request("late", at=2)],
        ev.spend("unasked", "9000", at=1),
    )


def test_the_parts_and_the_shares_each_add_up_to_the_total(viewer, month):
    total = statement(viewer)["total"]
    euros, dollars = total.pop("spend")
    assert dollars == {
        **{"currency": "USD", "total": "111.234000001"},
        **{"before": "1.000000001", "window": "110.2", "after": "0.004", "uncertain": "0.03"},
        **{"billable": "1.000000001", "writtenOff": "0.234", "undecided": "10", "notCanceled": "100"},
        "windowReported": True,
    }
    assert [euros[name] for name in ("total", "window", *SHARES)] == ["7", None, None, None, "7", "0"]
    assert total.items() >= {"tasks": 5, "unreportedTasks": 1, "unpricedTokens": 42, "tooLateTasks": 1}.items()
    assert task("billed")["spend"][0]["billable"] == dollars["billable"]


@pytest.mark.parametrize("by", ["agent", "type"])
def test_page_csv_and_json_agree(viewer, month, by):
    query = f"{MARCH}&by={by}"
    document, page = statement(viewer, query), viewer.get(f"/statements?{query}")
    groups = [(group[by], spend) for group in document["groups"] for spend in group["spend"]]
    rows = sheet(viewer, "totals", query)
    assert len(rows) == len(groups) >= 2
    for (name, spend), row in zip(groups, rows, strict=True):
        assert row["windowReported"] == json.dumps(spend.pop("windowReported"))
        assert row.items() >= {by: name, **{key: text or "" for key, text in spend.items()}}.items()
        currency, total, *rest = spend.values()
        shown = [f"{Decimal(text):.9f}" if text else "—" for text in (total, *rest)]
        assert " ".join([shown[0], currency, *shown[1:]]) in text_of(page)
    lines = [row for row in sheet(viewer, "tasks", query) if row["currency"] == "USD"]
    assert sum(Decimal(row["total"]) for row in lines) == Decimal("111.234000001")


def test_only_whole_artifacts_are_delivered(viewer, month):
    digest = hashlib.sha256(b"done").hexdigest()
    whole, part = sheet(viewer, "artifacts")
    assert (whole["delivered"], whole["sha256"], part["delivered"], part["status"]) == ("true", digest, "false", "cut")
    assert f"Delivered whole {digest}" in text_of(viewer.get(f"/statements?{MARCH}"))
    send(ev.chunk("open", "a", last=True, at=3))
    assert statement(viewer)["total"]["deliveredArtifacts"] == 2
    set_policy(COMMAND_LINE, "worker", "discard")
    assert statement(viewer)["total"]["deliveredArtifacts"] == 1


def test_what_is_lacking_is_said_and_leads_to_its_tasks(viewer, month):
    page = viewer.get(f"/statements?{MARCH}")
    assert "1 task used 42 unpriced tokens" in text_of(page)
    listed = text_of(viewer.get(link(page, "1 task</a> <span>reported no spend")))
    assert "worker silent" in listed and "worker open" not in listed
    assert {row["taskId"]: row["total"] for row in sheet(viewer, "tasks")}["silent"] == ""


def test_sums_pass_64_bits(viewer):
    send(*(e for id in "ab" for e in asked(id, *(ev.spend(id, "999999999.999999999", at=11) for _ in range(20)))))
    assert statement(viewer)["total"]["spend"][0]["window"] == "39999999999.99999996"
    assert "$40,000,000,000.00" in text_of(viewer.get("/spend?range=all"))


def test_the_first_request_or_else_the_end_decides_the_day_in_the_zone(viewer):
    midnight = datetime(2026, 3, 31, 22, tzinfo=UTC)  # in Berlin, whose clocks went forward that month
    just_before = datetime(2026, 3, 31, 21, 59, 59, 999_999, tzinfo=UTC)
    send(
        ev.cancel_request("march", at=just_before),
        ev.cancel_request("march", at=midnight),
        ev.status("march", "canceled", at=midnight),
        ev.task("april", at=0),
        ev.cancel_request("april", at=midnight),
        ev.spend("unasked", "3", at=0),
        ev.status("unasked", "canceled", at=midnight),
    )
    assert [each["taskId"] for each in statement(viewer, f"{MARCH}&zone=Europe/Berlin")["tasks"]] == ["march"]
    tasks = {each["taskId"]: each for each in statement(viewer)["tasks"]}
    assert tasks.keys() == {"march", "april", "unasked"}
    assert tasks["unasked"]["spend"][0].items() >= {"before": None, "window": None, "uncertain": "3"}.items()


@pytest.mark.parametrize(
    ("zone", "first", "last"),
    [("UTC", date(2027, 11, 1), date(2027, 11, 30)), ("Asia/Tokyo", date(2027, 12, 1), date(2027, 12, 31))],
)
def test_last_month_is_that_of_the_zone(zone, first, last):
    now = to_time(datetime(2027, 12, 31, 20, tzinfo=UTC))
    assert periods.read("last-month", "", "", zone, now) == (first, last, zone)


def test_last_month_is_one_click(viewer):
    day = periods.read("last-month", "", "", "UTC", to_time(datetime.now(UTC))).first
    at = datetime(day.year, day.month, 15, tzinfo=UTC)
    send(ev.spend("t", "4.25", at=at), ev.status("t", "canceled", at=at))
    assert "Total at least 4.25 USD" in text_of(
        viewer.get("/statements" + link(viewer.get("/statements"), "Last month"))
    )


def test_every_task_is_listed_once_across_pages(viewer):
    send(*(event for n in range(520) for event in asked(f"t{n}")))
    assert sorted(row["taskId"] for row in sheet(viewer, "tasks")) == sorted(f"t{n}" for n in range(520))
    first = viewer.get(f"/statements?{MARCH}")
    second = viewer.get("/statements" + link(first, "Next page").removesuffix("#lines"))
    assert len({each["line"].task.id for page in (first, second) for each in page.context["lines"]}) == 50


def test_agents_text_stays_text(viewer):
    send(*asked("=1+1", ev.chunk("=1+1", "@a", name="<b>x</b>", last=True, at=1), type="+sum"))
    assert sheet(viewer, "totals", f"{MARCH}&by=type")[0]["type"] == "'+sum"
    assert sheet(viewer, "artifacts")[0].items() >= {"taskId": "'=1+1", "artifactId": "'@a"}.items()
    assert b"&lt;b&gt;x" in viewer.get(f"/statements?{MARCH}").content


def test_a_limited_viewer_gets_nothing_of_other_agents(client, month):
    send(*asked("mine", ev.spend("mine", "2", at=1)), agent="own")
    send(ev.spend("running", "77"))
    client.force_login(people.add("limited", "viewer", ["own"]).user)
    assert [spend["total"] for spend in statement(client)["total"]["spend"]] == ["2"]
    assert statement(client, f"{MARCH}&agent=worker")["tasks"] == []
    for address in (f"/statements?{MARCH}", "/spend?range=all", "/spend/tasks"):
        text = text_of(client.get(address))
        assert "own" in text and not any(word in text for word in ("worker", "EUR", "$77"))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("zone=Mars/Olympus", "zone: 'Mars/Olympus' is not a time zone"),
        ("from=2026-02-30&to=2026-03-01", "from: '2026-02-30' is not a date"),
        ("from=2026-03-01", "to: '' is not a date"),
        ("from=2026-03-02&to=2026-03-01", "to: 2026-03-01 is before 2026-03-02"),
        ("from=2026-03-02&to=9999-12-31", "to: the year must be"),
        (f"{MARCH}&period=last-month", "not both"),
        ("period=soon", "period: 'soon' is not one of"),
        ("by=model", "by: 'model' is not one of agent, type"),
    ],
)
def test_a_bad_request_names_its_cause(viewer, query, cause):
    answer = viewer.get(f"/api/v1/statement.csv?{query}")
    assert (answer.status_code, viewer.get(f"/statements?{query}").status_code) == (400, 400)
    assert cause in answer.json()["error"]


@pytest.mark.parametrize(
    ("dates", "said"), [("from=2026-03-09&to=2026-03-01", "To: 2026-03-01 is before"), ("from=2026-03-09", "To: ")]
)
def test_wrong_dates_keep_the_form(viewer, dates, said):
    page = viewer.get(f"/statements?{dates}&zone=Asia/Tokyo&by=type&agent=worker")
    assert page.status_code == 400 and said in page.text and "No canceled work" not in page.text
    for kept in ('value="2026-03-09"', "selected>Asia/Tokyo", 'value="type" selected', 'name="agent" value="worker"'):
        assert kept in page.text


def test_rows_are_in_the_statements_zone(viewer, month):
    query = "from=2026-03-01&to=2026-03-01&zone=Pacific/Pago_Pago"
    page = viewer.get(f"/statements?{query}")
    assert "asked Mar 1, 2026, 23:00:" in text_of(page) and 'data-as="local"' not in page.text
    assert {task["day"] for task in json.loads(viewer.get(f"/api/v1/statement?{query}").getvalue())["tasks"]} == {
        "2026-03-01"
    }

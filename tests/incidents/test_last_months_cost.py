"""Get last month's cost of canceled work."""

import csv
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from playwright.sync_api import expect

from tests.incidents.clicks import from_the_overview
from tests.support import events as ev


def canceled(task_id, at, before, in_window):
    minute = timedelta(minutes=1)
    return (
        ev.task(task_id, at=at - 2 * minute),
        ev.spend(task_id, before, at=at - minute),
        ev.cancel_request(task_id, at=at),
        ev.spend(task_id, in_window, at=at + minute),
        ev.status(task_id, "canceled", at=at + 2 * minute),
    )


def test_get_last_months_cost_of_canceled_work(server, page):
    last_month = (datetime.now(UTC).replace(day=1) - timedelta(days=1)).replace(day=15)
    server.send(
        *canceled("first", last_month, "10", "0.50"),
        *canceled("older", last_month - timedelta(days=30), "700", "7"),
        ev.task("finished", at=last_month),
        ev.spend("finished", "900", at=last_month),
        ev.status("finished", "completed", at=last_month + timedelta(minutes=1)),
    )
    server.send(*canceled("second", last_month + timedelta(days=3), "2", "0.25"), agent="translator")
    server.send(ev.task("today"), ev.spend("today", "300"), ev.status("today", "canceled"))

    with from_the_overview(page):
        page.get_by_role("navigation", name="Main").get_by_role("link", name="Spend").click()
        page.get_by_role("navigation", name="Spend pages").get_by_role("link", name="Statements").click()
        page.get_by_role("link", name="Last month").click()
        expect(page.locator(".stat", has_text="Total").locator("strong")).to_have_text("at least 12.75 USD")
        with page.expect_download() as download:
            page.locator("#totals").get_by_role("link", name="CSV").click()

    rows = csv.DictReader(download.value.path().read_text().splitlines())
    totals = {row["agent"]: Decimal(row["total"]) for row in rows}
    assert totals.items() >= {"worker": Decimal("10.50"), "translator": Decimal("2.25")}.items()

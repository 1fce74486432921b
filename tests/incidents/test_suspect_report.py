"""Find why a completed report is suspect, knowing only what it is called."""

import re

from playwright.sync_api import expect

from tests.incidents.clicks import from_the_overview
from tests.support import events as ev


def test_find_why_a_completed_report_is_suspect(server, page):
    server.send(
        ev.task("sales", text="Extract the sales figures", at=0),
        ev.chunk("sales", "rows", "north,120\n", name="sales.csv", at=1),
        ev.chunk("sales", "rows", "south,", append=True, at=2),
        ev.cancel_request("sales", by="night operator", reason="It read last year's table", at=3),
        ev.status("sales", "canceled", at=4),
        agent="extractor",
    )
    server.send(
        ev.task("totals", text="Total the regions", at=5),
        ev.consumed("totals", "sales", "rows", source_agent="extractor", at=6),
        ev.chunk("totals", "sum", last=True, at=7),
        ev.status("totals", "completed", at=8),
        ev.task("report", text="Write the board report", references=["totals"], at=9),
        ev.status("report", "completed", at=10),
        *(ev.task(f"later-{number}", "completed", at=20 + number) for number in range(60)),
        agent="analyst",
    )

    with from_the_overview(page):
        page.get_by_role("search", name="Filter the list").get_by_role("searchbox").click()
        page.keyboard.type("board report\n")
        page.locator("#tasks").get_by_role("link", name="Write the board report").click()
        expect(page.locator("#task-state")).to_have_text("Completed")
        warning = page.locator("#warnings")
        expect(warning).to_contain_text(re.compile("Built on.*was canceled.*sales.*totals.*this task", re.DOTALL))

        warning.get_by_role("link", name="analyst totals").click()
        expect(warning).to_contain_text(re.compile("Used interim output.*fragment.*sales.csv.*Cut", re.DOTALL))

        warning.get_by_role("link", name="extractor sales").first.click()
        expect(page.locator("#requests")).to_contain_text(re.compile("night operator.*last year's table", re.DOTALL))

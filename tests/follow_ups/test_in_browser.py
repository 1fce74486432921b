"""The ledger and its dialogs, with long text, in both themes and on a phone."""

import pytest
from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.pages.test_accessibility import LONG, faults
from tests.support import events as ev


@pytest.mark.timeout(600)
def test_the_ledger_is_live_and_it_and_its_dialogs_are_accessible(server, page):
    server.add_agent("worker", "--url", server.url)
    open_live(page, "/effects?standing=open")
    expect(page.get_by_text("No effect matches")).to_be_visible()
    server.send(
        ev.task("u"),
        ev.chunk("u", "a", name=LONG, last=True),
        ev.effect("u", LONG, key=LONG, description=LONG),
        ev.status("u", "canceled"),
    )
    page.get_by_role("link", name="Set up undo").click()
    page.get_by_role("button", name="Save action").click()
    undo = page.get_by_role("link", name="Undo", exact=True)
    expect(undo).to_be_visible()
    found = faults(page, "the ledger")
    undo.click()
    page.wait_for_selector("dialog[open]")
    found += faults(page, "undo")
    for url in ("/effects/actions", "/resume?agent=worker&task=u"):
        page.goto(url)
        found += faults(page, url)
    page.goto("/effects/actions")  # still at a phone's width
    remove = page.get_by_role("link", name="Remove")
    expect(remove).to_be_in_viewport(ratio=1)
    remove.click()
    page.get_by_role("button", name="Remove action").click()
    expect(page.get_by_text("No action is named")).to_be_visible()
    assert not found, "\n".join(found)

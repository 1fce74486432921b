"""From the review queue to “Settled”, with no reload."""

from playwright.sync_api import expect

from tests.support import events as ev


def test_an_operator_settles_a_task(server, page):
    server.send(
        ev.task("u", text="Translate", at=0),
        ev.chunk("u", "one", last=True, at=1),
        ev.task("a", text="Summarize", references=["u"], at=2),
        ev.task("b", text="Index", references=["u"], at=2),
        ev.status("u", "canceled", at=3),
    )
    page.goto("/review")
    page.get_by_label("Select: Summarize").check()
    page.get_by_label("Select: Index").check()
    page.get_by_label("Note").fill("Both read the whole document")
    page.get_by_role("button", name="Safe").click()
    expect(page.get_by_role("checkbox")).to_have_count(0)

    page.locator("#no-policy").get_by_role("link", name="Set policy").click()
    page.get_by_label("Keep.").check()
    page.get_by_label("Reason").fill("Finished documents are good")
    page.get_by_role("button", name="Set policy").click()
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()

    page.goto("/tasks/worker/u")
    expect(page.locator("#settled")).to_have_text("Settled")
    expect(page.locator("#policy")).to_contain_text("Finished documents are good")

"""An administrator erases one task's content."""

from playwright.sync_api import expect

from tests.support import events as ev


def test_the_content_is_gone_from_pages_export_and_files(server, page):
    server.send(
        ev.task("t", text="Zanzibar plans"), ev.chunk("t", "x", "Zanzibar " * 2000, last=True), ev.spend("t", "2")
    )
    page.goto("/tasks/worker/t?tab=decisions")
    page.get_by_role("link", name="Erase content").click()
    page.get_by_label("Reason").fill("The customer asked")
    page.get_by_role("button", name="Erase content").click()
    expect(page.locator("#erased")).to_contain_text("The customer asked")

    assert server.get("/artifact/download?agent=worker&task=t&artifact=x").status_code == 410
    assert server.task("worker", "t")["spend"][0]["total"] == "2"
    assert "Zanzibar" not in server.run("export").stdout + server.get("/tasks/worker/t?tab=events").text
    assert [file.name for file in server.folder.glob("*.sqlite3*") if b"anzibar" in file.read_bytes()] == []

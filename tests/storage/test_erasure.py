"""An administrator erases one task's content."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.support import events as ev


def files_with_content(server):
    return [file.name for file in server.folder.glob("*.sqlite3*") if b"anzibar" in file.read_bytes()]


def test_the_content_is_gone_from_pages_export_and_files(server, page):
    server.send(
        ev.task("t", text="Zanzibar plans"), ev.chunk("t", "x", "Zanzibar " * 2000, last=True), ev.spend("t", "2")
    )
    page.goto("/tasks/worker/t?tab=decisions")
    other_tab = page.context.new_page()
    open_live(other_tab, "/tasks/worker/t")
    expect(other_tab).to_have_title("Zanzibar plans · Taskwake")
    page.get_by_role("link", name="Erase content").click()
    page.get_by_label("Reason").fill("The customer asked")
    page.get_by_role("button", name="Erase content").click()
    expect(page.locator("#erased")).to_contain_text("The customer asked")
    expect(other_tab).to_have_title("t · Taskwake")
    server.send(ev.task("t", "canceled", text="Zanzibar plans"))

    assert server.get("/artifact/download?agent=worker&task=t&artifact=x").status_code == 410
    assert server.task("worker", "t")["spend"][0]["total"] == "2"
    assert "Zanzibar" not in server.run("export").stdout + server.get("/tasks/worker/t?tab=events").text
    assert files_with_content(server) == []


def test_it_says_when_a_long_read_keeps_the_bytes_in_the_files(install):
    server = install(empty=True, TASKWAKE_DATABASE_URL="").start()
    server.send(ev.task("t", text="Zanzibar plans"))
    with closing(sqlite3.connect(server.folder / "taskwake.sqlite3")) as reader:
        reader.executescript("BEGIN; SELECT COUNT(*) FROM event")
        held_up = server.run("erase", "worker", "t", "--reason", "asked", check=False)
    assert held_up.returncode == 1 and "Erase it again" in held_up.stderr
    assert "Zanzibar" not in server.run("export").stdout

    server.run("erase", "worker", "t", "--reason", "asked")
    assert files_with_content(server) == []

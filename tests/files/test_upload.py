"""The Import page."""

import gzip

import pytest
from playwright.sync_api import expect

from tests.files.importing import lines
from tests.support import events as ev


def upload(page, *files, agent="uploaded"):
    page.goto("/import")
    page.get_by_label("Files").set_input_files([{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in files])
    page.get_by_label("Agent", exact=True).fill(agent)
    page.get_by_role("button", name="Import").click()


def test_files_are_imported_and_their_faults_shown_as_text(server, page):
    good = ("good.gz", gzip.compress(lines(ev.task("t"), ev.spend("t", "2"))))
    upload(page, good, ("<i>mixed.jsonl", b"<b>bold</b>\n" + lines(ev.status("t", "completed"))))

    first, second = page.locator(".outcome").nth(0), page.locator(".outcome").nth(1)
    expect(first).to_contain_text("2 added, 0 already stored, 0 refused")
    expect(second.get_by_role("heading")).to_have_text("<i>mixed.jsonl")
    expect(second.get_by_role("cell")).to_have_text(["1", 'not a JSON object: "<b>bold</b>"'])
    assert server.task("uploaded", "t")["state"] == "completed"

    upload(page, good)
    expect(first).to_contain_text("Nothing new")


def test_a_file_past_the_limit_is_stopped_before_it_is_sent(page, tmp_path):
    large = tmp_path / "large.jsonl"
    large.write_bytes(b" " * 16 * 1024 * 1024)
    page.goto("/import")
    page.get_by_label("Files").set_input_files(large)
    assert "upload limit" in page.get_by_label("Files").evaluate("input => input.validationMessage")


@pytest.mark.parametrize("holder", [("operator",), ("admin", "uploaded")])
def test_it_is_for_administrators_of_all_agents(server, holder):
    server.add_agent("uploaded")
    assert server.get("/import", token=server.token(*holder)).status_code == 403

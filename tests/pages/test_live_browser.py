"""Live updates never disturb the person who is using the page, and never pass old data off as current."""

from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.support import events as ev
from tests.support.browser import signed_in
from tests.support.services import Postgres
from tests.support.waiting import wait_for


def test_typing_survives(page, server):
    server.send(ev.task("typing"))
    open_live(page, "/")
    page.keyboard.press("/")
    page.keyboard.type("half a wo")
    server.send(ev.spend("typing", "11"))
    expect(page.locator("tbody")).to_contain_text("$11.00")
    page.keyboard.type("rd")
    expect(page.locator("main input[name=q]")).to_have_value("half a word")


def test_an_open_event_stays_open_and_focused(page, server):
    server.send(ev.task("details"))
    open_live(page, "/tasks/worker/details?tab=events")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    server.send(ev.spend("details", "1"))
    expect(page.locator("#events .count")).to_have_text("2")
    expect(page.locator("details[open] > summary")).to_be_focused()
    page.locator("h1").click()
    expect(page.locator("#events li")).to_have_count(2)
    expect(page.locator("details[open]")).to_contain_text("contextId")


def test_a_selection_holds_its_region_and_no_other(page, server):
    server.send(ev.task("selected"), ev.spend("selected", "1"))
    open_live(page, "/tasks/worker/selected")
    page.locator("#spend-total strong").select_text()
    server.send(ev.spend("selected", "1"), ev.status("selected", "completed"))
    expect(page.locator("#task-state")).to_have_text("Completed")
    expect(page.locator("#live")).to_contain_text("Held while you read")
    assert page.evaluate("getSelection().toString()").strip() == "$1.00"
    page.locator("h1").click()
    expect(page.locator("#spend-total")).to_contain_text("$2.00")


def test_the_row_being_read_changes_in_place_and_does_not_move(page, server):
    server.send(ev.task("read", text="Being read"), agent="steady")
    open_live(page, "/?agent=steady")
    row = page.locator("tbody tr", has_text="Being read")
    row.get_by_role("link").hover()
    page.keyboard.press("Tab")
    row.get_by_role("link").focus()
    server.send(ev.task("newer"), ev.spend("read", "3"), agent="steady")
    expect(row).to_contain_text("$3.00")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("h1").click()
    expect(page.locator("tbody tr")).to_have_count(2)


def test_a_page_whose_script_comes_late_still_goes_live(page, server):
    held = []
    page.route("**/js/live.js", lambda route: held.append(route))
    page.goto("/", wait_until="commit")
    wait_for(lambda: page.evaluate("Boolean(window.htmx?.ext?.ws)"))
    wait_for(lambda: page.evaluate("1") and held)[0].continue_()
    server.send(ev.task("late", text="Came after the script"))
    expect(page.locator("tbody")).to_contain_text("Came after the script")
    expect(page.locator("#live")).to_have_attribute("data-state", "live")


def test_pause(page, server):
    server.send(ev.task("paused"))
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    with page.expect_websocket() as opened:
        open_live(page, "/tasks/worker/paused")
    page.keyboard.press("p")
    expect(page.locator("#live")).to_have_attribute("data-state", "paused")
    with opened.value.expect_event("framesent", lambda _: any("Completed" in frame for frame in frames)):
        server.send(ev.status("paused", "completed"))
    expect(page.locator("#task-state")).to_have_text("Working")
    page.keyboard.press("p")
    expect(page.locator("#task-state")).to_have_text("Completed")


def test_a_lost_connection_is_shown_and_the_page_catches_up(page, server):
    server.send(ev.task("lost"))
    open_live(page, "/tasks/worker/lost")
    server.stop()
    expect(page.locator("#live-problem")).to_contain_text("Connection lost")
    done = '{"statusUpdate": {"taskId": "lost", "status": {"state": "TASK_STATE_FAILED"}}}'
    server.run("ingest", "--agent", "worker", "-", input=done)
    server.start()
    expect(page.locator("#task-state")).to_have_text("Failed")
    expect(page.locator("#live-problem")).to_be_hidden()


def test_a_database_that_is_down_is_shown(browser, install, postgres):
    with Postgres() as database, install(TASKWAKE_DATABASE_URL=database.new_url()) as server:
        page = signed_in(browser, server)
        open_live(page, "/")
        database.stop()
        expect(page.locator("#live .signal")).to_have_text("Stale")
        database.start()
        expect(page.locator("#live .signal")).to_have_text("Live")
        page.context.close()

"""What a person ticked, typed or was shown survives live updates, paging and a second click."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.pages.test_accessibility import faults
from tests.support import events as ev
from tests.support.scratch import free_port


def test_ticks_outlast_their_rows(server, page):
    server.add_agent("worker", "--url", f"http://127.0.0.1:{free_port()}")
    server.send(*(ev.task(name, text=f"Crawl {name}", at=0) for name in ("north", "south", "west", "east")))
    open_live(page, "/tasks")
    bar = page.locator("#cancel-ticked")
    for name in ("north", "south", "west", "east"):
        page.get_by_label(f"Select Crawl {name}").check()
    page.mouse.move(1, 1)
    server.send(ev.status("east", "completed"))
    expect(bar).to_contain_text("3 ticked")
    server.send(*(ev.task(f"new-{number}", text=f"New {number}.") for number in range(110)))
    expect(bar).to_contain_text("3 not on this page")
    page.locator("input.tick").first.check()
    page.get_by_role("link", name="Next page").click()
    page.wait_for_url("**/tasks?*")
    expect(bar).to_contain_text("4 ticked")
    open_live(page, "/tasks")
    expect(page.locator("input.tick").first).to_be_checked()
    bar.locator("summary").click()
    assert faults(page, "the ticks") == []
    bar.get_by_label("Crawl west").click()
    server.send(ev.status("south", "completed"))
    page.get_by_role("button", name="Cancel selected").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 that you ticked is no longer running")
    page.get_by_label("Reason").fill("Wrong site")
    page.get_by_role("button", name="Request cancel of 2 tasks").click()
    expect(page.locator("#targets")).to_contain_text("Crawl north")
    open_live(page, "/tasks")
    expect(bar).to_be_hidden()


def test_review_ticks_and_the_note_go_along_to_another_page(server, page):
    for source in ("u", "v"):
        server.send(
            ev.chunk(source, "one", last=True, at=1),
            ev.task(f"on-{source}", text=f"Read {source}", references=[source], at=2),
            ev.status(source, "canceled", at=3),
        )
    open_live(page, "/review?agent=worker&task=u")
    page.get_by_label("Select: Read u").check()
    page.get_by_label("Note").fill("Both are fine")
    open_live(page, "/review?agent=worker&task=v")
    page.get_by_label("Select: Read v").check()
    expect(page.locator("#ticked")).to_have_text("2")
    page.get_by_role("button", name="Safe").click()
    expect(page.locator("#verdicts")).to_be_hidden()
    open_live(page, "/review")
    expect(page.get_by_label("Select: Read")).to_have_count(0)


def test_choosing_an_agent_shows_its_limits(server, page):
    server.add_agent("limited")
    open_live(page, "/alerts")
    for field, figure, spend in (("Spend of one task", "10", ""), ("Silence, in seconds", "60", "10")):
        page.get_by_role("link", name="Set limits").click()
        page.get_by_label("Agent", exact=True).select_option("limited")
        expect(page.get_by_label("Spend of one task", exact=True)).to_have_value(spend)
        page.get_by_label(field, exact=True).fill(figure)
        page.get_by_role("button", name="Save limits").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("#limits tbody tr")).to_have_text("limited$10.00—60 s")


def test_a_secret_survives_a_double_click_and_a_reload(server, page):
    page.goto("/agents/new")
    page.get_by_label("Name", exact=True).fill("twice")
    page.get_by_role("button", name="Add the agent").dblclick()
    token = page.locator("#token").text_content()
    page.reload()
    assert page.locator("#token").text_content() == token


def test_requests_that_overlap_get_one_secret(server):
    form = {"name": "raced", "role": "viewer", "reach": "all", "once": "the same form"}
    server.http.get(server.login_link(), follow_redirects=True)
    server.http.get("/tokens/new")
    form["csrfmiddlewaretoken"] = server.http.cookies["csrftoken"]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: server.http.post("/tokens/new", data=form), range(4)))
    assert len({answer.text for answer in answers}) == 1
    assert "tw_" in answers[0].text

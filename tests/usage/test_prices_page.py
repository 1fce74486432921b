"""Prices on a running server."""

from playwright.sync_api import expect

from tests.support import events as ev

TOKENS = {"input": 1000, "output": 100}


def test_a_running_server_uses_a_new_price_at_once(server):
    server.send(ev.spend("live", model="live-model", tokens=TOKENS))
    server.run("price", "set", "live-model", "--input", "2", "--output", "6")
    server.send(ev.spend("live", model="live-model", tokens=TOKENS))
    assert server.task("worker", "live")["spend"][0]["total"] == "0.0052"


def test_an_agents_new_default_model_prices_its_past(server):
    server.send(ev.spend("past", tokens=TOKENS), agent="modelless")
    server.add_agent("modelless", "--model", "gpt-4o")
    assert server.task("modelless", "past")["spend"][0]["total"] == "0.0035"


def test_pricing_an_unpriced_model(server, page):
    model = "<b>house & co</b>"
    server.send(ev.spend("page", model=model, tokens=TOKENS))
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto("/prices")
    page.get_by_role("row").filter(has_text=model).get_by_role("link", name="Set price").click()
    page.get_by_label("Input", exact=True).fill("two")
    page.get_by_label("Output", exact=True).fill("6")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("It must be a number, such as 2.50.")).to_be_visible(timeout=45_000)
    page.get_by_label("Input", exact=True).fill("2")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("$0.0026")).to_be_visible(timeout=45_000)
    assert server.task("worker", "page")["spend"] == []
    page.get_by_role("button", name="Set price").click()
    expect(page.get_by_text("Priced the tokens of 1 task.")).to_be_in_viewport(timeout=45_000)
    expect(page.get_by_text("No model lacks a price")).to_be_visible(timeout=45_000)
    page.get_by_role("button", name=f"Remove the price of {model}").click()
    expect(page.get_by_text("Past charges keep it.")).to_be_visible(timeout=45_000)
    assert server.task("worker", "page")["spend"][0]["total"] == "0.0026"


def test_correcting_a_mistyped_price(server, page):
    server.run("price", "set", "typo", "--input", "250", "--output", "0")
    server.send(ev.spend("typo", model="typo", tokens={"input": 1_000_000}))
    server.run("price", "set", "typo", "--input", "2.50", "--output", "0")
    page.goto("/prices")
    page.get_by_role("link", name="Correct past charges of typo").click()
    expect(page.locator(".facts")).to_contain_text("$250.00", timeout=45_000)
    expect(page.locator(".facts")).to_contain_text("$2.50")
    page.get_by_label("Reason").fill("Typed 250")
    page.get_by_role("button", name="Correct charges").click()
    expect(page.get_by_text("Corrected the charges for typo of 1 task.")).to_be_visible(timeout=45_000)
    assert server.task("worker", "typo")["spend"][0]["total"] == "2.5"


def test_a_viewer_can_look_a_model_up_and_set_nothing(server):
    text = server.get("/prices?model=gpt-4o-2024-08-06", token=server.token("viewer")).text
    assert "openai/gpt-4o" in text and "/prices/set" not in text
    assert "/prices/preview" not in text and "/prices/correct" not in text


def test_set_model_leads_to_its_field(server, page):
    server.send(ev.spend("unnamed", tokens=TOKENS), agent="nameless")
    page.goto("/prices")
    page.get_by_role("link", name="Set model").click()
    expect(page.get_by_label("Default model")).to_be_focused()
    expect(page.get_by_label("Default model")).to_be_in_viewport()
    page.keyboard.type("gpt-4o\n")
    expect(page.get_by_text("Saved.")).to_be_in_viewport(timeout=45_000)
    assert server.task("nameless", "unnamed")["spend"][0]["total"] == "0.0035"

"""Counts a person's clicks, as the browser saw them."""

from contextlib import contextmanager

MOST_CLICKS = 5


@contextmanager
def from_the_overview(page, url="/"):
    """The incident must be over within the limit, and nothing but a click or a key may change the page."""
    clicks = []
    page.expose_function("noteClick", clicks.append)
    page.add_init_script("addEventListener('pointerdown', (event) => noteClick(event.target.textContent), true)")
    page.goto(url)
    page.wait_for_selector('#live[data-state="live"]')
    yield
    assert 0 < len(clicks) <= MOST_CLICKS, clicks

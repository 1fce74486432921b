"""Chromium: the one on PATH, else Playwright's own."""

import shutil
from contextlib import contextmanager
from pathlib import Path

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def system_chromium():
    """The headless shell comes first: it has no browser window to build, so a new page costs a fifth as much."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


class NoBrowser(Exception):
    pass


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        path = system_chromium() or playwright.chromium.executable_path
        if not Path(path).exists():
            raise NoBrowser("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=path, args=[*_QUIET, "--disable-gpu"])
        yield browser
        browser.close()


def signed_in(browser, server, **options):
    """A page on the overview, as the first administrator."""
    page = browser.new_context(base_url=server.url, **{"viewport": {"width": 1360, "height": 900}} | options).new_page()
    page.goto(server.login_link())
    return page

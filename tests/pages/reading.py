"""Reads a page as a person would."""

import html
import re

from django.utils.html import strip_tags


def text_of(response):
    assert response.status_code == 200, response.status_code
    return " ".join(html.unescape(strip_tags(response.content.decode().replace("><", "> <"))).split())


def link(response, words):
    """The address of the link that says these words."""
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{words}', response.content.decode())[1])


def open_live(page, url):
    page.goto(url)
    page.wait_for_selector('#live[data-state="live"]')

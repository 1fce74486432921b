"""A confirmation does not wait for the count of a large graph."""

import html
import re

import pytest

from dashboard.views.cancel import confirm
from tasks.derived.derive import catch_up
from tests.cancel_many.forms import pk, requested
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

URL = "/cancel?agent=worker&task=top"


@pytest.fixture(autouse=True)
def graph(operator, monkeypatch):
    monkeypatch.setattr(confirm, "MOST_EDGES", 3)
    send(ev.task("top", at=0), ev.task("part", at=0), ev.delegated("top", "part", at=1))
    send(*(ev.task(f"d{n}", references=["top"], at=2) for n in range(3)))
    catch_up()


def signed(page):
    return [html.unescape(value) for value in re.findall(r'name="shown" value="([^"]*)"', page.text)]


def grow():
    send(ev.chunk("top", "a", at=1), ev.message("d2", references=["d1"], at=3))
    catch_up()


def test_the_count_follows_only_when_there_are_too_many_links(operator):
    assert "Counting" not in operator.get(URL).text
    grow()
    first = text_of(operator.get(URL))
    assert "Counting" in first
    assert "known to rest on" not in first
    for way in ("only", "now"):
        assert 'at risk <span class="count">3</span>' in operator.get(f"{URL}&dependents={way}").text


def test_a_count_of_none_is_said(operator):
    assert "No task is known to rest on its output" in operator.get(f"{URL}&dependents=only").text


@pytest.mark.parametrize(("followed", "dependents"), [(False, []), (True, ["d0", "d1", "d2"])])
def test_only_dependents_that_were_shown_can_be_canceled(operator, followed, dependents):
    grow()
    shown = signed(operator.get(URL)) + (signed(operator.get(f"{URL}&dependents=only")) if followed else [])
    send(ev.task("late", references=["top"], at=4))
    for _ in range(2):
        operator.post(
            URL, {"shown": shown, "reason": "Runaway", "with": [pk("late")], "all": ["delegate", "dependent"]}
        )
    assert requested() == [*dependents, "part", "top"]


def test_the_dependents_of_another_task_are_refused(operator):
    grow()
    shown = signed(operator.get(URL)) + signed(operator.get("/cancel?agent=worker&task=part&dependents=only"))
    answer = operator.post(URL, {"shown": shown, "reason": "Runaway", "all": ["dependent"]})
    assert (answer.status_code, requested()) == (400, [])
    assert 'at risk <span class="count">3</span>' in answer.text

"""A right-to-left override in an agent's text is shown, not obeyed, where it would mislead."""

import re
from urllib.parse import urlencode

import pytest
from django.utils.html import strip_tags

from dashboard.live.view import VIEWS
from tasks.derived.derive import catch_up
from tasks.rules.access import COMMAND_LINE
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

TURNED = "a\u2069\u202eb"  # The first control ends the isolation that CSS gives an element.
ABOUT = urlencode({"agent": "worker", "task": TURNED})


@pytest.fixture
def story(db):
    send(
        ev.task(TURNED, text=TURNED, type=TURNED, context=TURNED),
        ev.chunk(TURNED, "a", f"first\n{TURNED}", name=TURNED),
        ev.effect(TURNED, TURNED, key=TURNED, description=TURNED),
        ev.task("reader", references=[TURNED]),
        ev.cancel_request(TURNED, by=TURNED, reason=TURNED),
        ev.status(TURNED, "canceled"),
    )
    catch_up()


def test_it_neither_disguises_a_file_nor_turns_a_sentence(operator):
    send(ev.task("t", type="a\u202eb"), ev.chunk("t", "a", name="photo\u202egpj.exe"), ev.status("t", "canceled"))
    catch_up()
    assert "photo\ufffdgpj.exe" in text_of(operator.get("/tasks/worker/t?tab=artifacts"))
    assert "“a\ufffdb” has no policy" in text_of(operator.get("/review?agent=worker&task=t"))
    assert "a\ufffdb 1 task" in text_of(operator.get("/review"))


@pytest.mark.parametrize("url", ["/", "/review", "/effects", f"/task?{ABOUT}", f"/lineage?{ABOUT}"])
def test_no_page_obeys_it(operator, story, url):
    text = text_of(operator.get(url, follow=True))
    assert "a\ufffd\ufffdb" in text
    assert not re.search("[\u2069\u202e]", text)


def test_no_live_update_obeys_it(operator, story):
    operator.get("/")  # Views register as the URLs load.
    text = strip_tags("".join(VIEWS["overview"].render("", COMMAND_LINE).regions.values()))
    assert "a\ufffd\ufffdb" in text
    assert not re.search("[\u2069\u202e]", text)


def test_what_is_sent_back_or_copied_stays_exact(operator, story):
    assert f'<option value="{TURNED}">a\ufffd\ufffdb<' in operator.get("/").text
    assert f"first\n{TURNED}</pre>" in operator.get(f"/artifact?{ABOUT}&artifact=a").text

"""What a selected link says that the upstream task had delivered."""

import re

from django.utils.html import strip_tags

from tests.lineage.story import reader, url
from tests.support import events as ev


def panel(server, task):
    (pair,) = re.findall(r'id="edge-([-\d_]+)"', server.get(url(task)).text)
    html = server.get(url(task, edge=pair)).text
    return " ".join(strip_tags(html[html.index('id="panel"') : html.index("lineage-legend")]).split())


def test_content_that_was_replaced_since_is_shown_as_it_was(server):
    drafts = [ev.chunk("drafts", "a", text, at=at) for at, text in ((1, "first"), (5, "second"), (20, "third"))]
    server.send(*drafts, ev.chunk("drafts", "b", at=30), *reader("critic", "drafts"))
    text = panel(server, "drafts")
    assert re.search(r"a Changed afterwards Seen by then: 6 bytes\..* second b Not yet begun", text)
    assert "first" not in text
    assert "third" not in text


def test_a_long_text_is_shown_by_its_end(server):
    server.send(ev.chunk("essay", "a", "ä" * 5000 + " the end", last=True, at=1), *reader("teacher", "essay"))
    assert re.search(r"Whole by then .* …ä{100,120} the end", panel(server, "essay"))


def test_a_reference_with_no_known_time_says_so(server):
    server.send(ev.chunk("old", "a", "words", at=1), ev.task("found", "completed", references=["old"], at=50))
    text = panel(server, "old")
    assert "The time of this link is not known" in text
    assert "Seen by then" not in text


def test_an_artifact_first_seen_in_a_later_snapshot_may_have_been_there(server):
    snapshot = ev.task("polled", at=60)
    snapshot["task"]["artifacts"] = [{"artifactId": "a", "parts": [{"text": "words"}]}]
    server.send(snapshot, *reader("sooner", "polled"))
    assert "Not known It was first seen later, but may have been there." in panel(server, "polled")


def test_each_declared_artifact_is_shown_at_its_own_declaration(server):
    server.send(
        ev.chunk("maker", "a", "one ", at=1),
        ev.chunk("maker", "a", "two", append=True, last=True, at=20),
        *reader("user", "maker"),
        ev.consumed("user", "maker", "a", at=30),
        ev.consumed("user", "maker", "ghost", at=31),
    )
    assert re.search(r"a Whole by then .* one two ghost Never seen", panel(server, "maker"))


def test_an_unresolved_link_has_nothing_to_show(server):
    server.send(*reader("lost", "nowhere"))
    assert "Not known: the id is unresolved." in panel(server, "lost")

"""The cancel timeline on a task's page."""

from tests.lineage.story import fan, source
from tests.support import events as ev


def figure(server, task, agent="worker", **options):
    html = server.get(f"/tasks/{agent}/{task}", **options).text
    start = html.index('<figure class="timeline')
    return html[start : html.index("</figure>", start)]


def test_the_story_is_drawn_and_told(told):
    html = figure(told, "translation", "translator")
    assert 'class="phase-window" x="50%" width="30%"' in html
    assert "In the cancel window: at least $0.20, at most $0.80" in html
    assert '<path class="doubt"' in html
    assert "Each phase has its own time scale" in html
    for phase, text in [
        ("Before the request", "doc4.txt last changed: whole"),
        ("Before the request", "Referenced by summarizer / summary"),
        ("Cancel window", "doc5.txt last changed: cut"),
        ("Cancel window", "charge"),
        ("After the end", "Used by summarizer / index"),
    ]:
        assert f"{phase}</td><td>{text}</td>" in html


def test_a_reader_outside_the_scope_is_not_named(told):
    html = figure(told, "translation", "translator", token=told.token("viewer", "translator"))
    assert "Referenced by a task that you may not see" in html
    assert "summar" not in html.replace("summary>", "")


def test_no_report_is_not_a_line_and_no_request_is_not_a_window(server):
    server.send(*source("silent"))
    html = figure(server, "silent")
    assert "<em>not reported</em>" in html
    assert 'class="curve"' not in html
    assert "phase-unknown" in html
    assert "phase-window" not in html


def test_each_currency_has_its_own_curve_and_an_open_window_says_so(server):
    spends = [ev.spend("mixed", "2", at=1), ev.spend("mixed", "3", currency="EUR", at=2)]
    server.send(*spends, ev.spend("mixed", tokens={"input": 7}, at=3), ev.cancel_request("mixed", at=4))
    html = figure(server, "mixed")
    assert html.count('class="curve"') == 2
    assert "5.00" not in html
    assert "Not drawn: 7 tokens with no price." in html
    assert "Not ended yet" in html


def test_many_references_are_counted_and_one_with_no_time_is_not_placed(server):
    server.send(*fan("popular", 300), ev.task("untimed", "completed", references=["popular"], at=60))
    html = figure(server, "popular")
    assert html.count("mark-reference") == 2  # one mark, and its key
    assert "References: 300 (" in html
    assert "Not drawn: 1 reference taken at an unknown time." in html

"""What a page reads does not grow with what is stored, and it says so where it has stopped counting."""

import pytest
from django.db import connection
from django.template.backends.django import Template
from django.test.utils import CaptureQueriesContext

from dashboard.links import about
from dashboard.views import lineage as lineage_page
from dashboard.views.task import pictures
from tasks.derived.derive import catch_up
from tasks.models.agents import Agent
from tasks.queries import attention, search
from tests.lineage.story import chain, fan, url
from tests.pages.reading import text_of
from tests.pages.test_overview import incident
from tests.support import events as ev
from tests.support.recording import send

PAGES = (
    *("/", "/tasks?q=source", "/tasks?sort=burn", "/review", "/spend?range=all"),
    *("/tasks/secret/n0", "/tasks/worker/n0-user", url("n0", "secret")),
)


def test_templates_make_no_queries(operator, monkeypatch):
    render, made = Template.render, []

    def watched(*args, **kwargs):
        with CaptureQueriesContext(connection) as queries:
            text = render(*args, **kwargs)
        made.extend(query["sql"] for query in queries)
        return text

    incident("n0")
    send(ev.task("boss", at=0), ev.delegated("boss", "n0-user", at=1), ev.cancel_request("boss", at=2))
    Agent.objects.update(url="http://127.0.0.1:9")  # Without one there is no cancel dialog. Nothing is sent.
    monkeypatch.setattr(Template, "render", watched)
    for address in (*PAGES, "/tasks/worker/boss", about("cancel", "worker", "boss"), "/effects", "/statements"):
        assert (operator.get(address).status_code, made) == (200, []), address


def test_query_counts_are_constant(operator):
    def queries(address):
        with CaptureQueriesContext(connection) as made:
            assert operator.get(address).status_code == 200
        return len(made)

    counts = []
    for numbers in (range(7), range(7, 30)):
        for number in numbers:
            send(ev.task(f"reader-{number}", references=["n0"], at=2))
            incident(f"n{number}")
        counts.append({address: queries(address) for address in PAGES})
    assert counts[0] == counts[1]


@pytest.mark.parametrize(("most", "shown"), [(5, "5+"), (6, "6")])
def test_the_overview_marks_a_count_that_it_cut_short(operator, monkeypatch, most, shown):
    monkeypatch.setattr(attention, "MOST_COUNTED", most)
    for number in range(6):
        incident(f"n{number}")
    content = operator.get("/").text
    for title in ("Open cancel windows", "Warned tasks"):
        assert f'<h2>{title}</h2><span class="count">{shown}</span>' in content


@pytest.mark.parametrize(("graph", "task"), [(fan, "t"), (chain, "t"), (chain, "t-5")])
@pytest.mark.parametrize("most", [5, 6])
def test_a_lineage_says_when_it_holds_only_the_nearest_tasks(operator, monkeypatch, graph, task, most):
    monkeypatch.setattr(lineage_page, "MOST_READ", most)
    monkeypatch.setattr(pictures, "MOST_READ", most)
    send(*graph("t", 6))
    catch_up()
    for address in (url(task), f"/tasks/worker/{task}"):
        assert ("only the nearest 5" in text_of(operator.get(address))) == (most == 5)
    assert len(operator.get(url(task, format="csv").replace("?", "/export?")).getvalue().splitlines()) == 1 + 7


@pytest.mark.parametrize("most", [5, 6])
def test_a_timeline_says_when_it_leaves_references_out(operator, monkeypatch, most):
    monkeypatch.setattr(pictures, "MOST_READ", most)
    send(*fan("t", 6))
    assert ("references beyond the first" in text_of(operator.get("/tasks/worker/t"))) == (most == 5)


def test_each_type_is_listed_once_in_order(db):
    assert search.types(None) == []
    send(*(ev.task(f"t{n}", type=type) for n, type in enumerate("cabac")))
    assert search.types(None) == search.types(frozenset({"worker"})) == ["a", "b", "c"]
    assert search.types(None, most=2) == ["a", "b"]


@pytest.mark.parametrize("latest", [1, 4, 9, 100])
def test_looking_among_the_latest_tasks_first_changes_no_search(db, monkeypatch, latest):
    monkeypatch.setattr(search, "LATEST", latest)
    for n in (9, 0, 1, 2, 3, 11, 4, 5, 6, 7, 8, 10):  # Some arrive long before or after their turn.
        send(ev.task(f"t{n:02}", text="Common" if n != 10 else "Rare", at=n // 2))
    first = search.find(search.Filters(q="common"), None, limit=3)
    rest = search.find(search.Filters(q="common"), None, first.next)
    assert [int(view.task.id[1:]) for view in first.tasks + rest.tasks] == [11, *range(9, -1, -1)]

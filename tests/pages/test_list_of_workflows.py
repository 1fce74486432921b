"""The task list nests delegates, and sorts and filters by spend."""

import csv
import io
import json
import re
from html import unescape

import pytest
from django.core.management import call_command

from tasks.derived.derive import catch_up
from tasks.queries import nesting, search
from tasks.queries.search import Filters
from tasks.rules.refusals import Refused
from tests.lineage.story import url
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def delegate(*pairs):
    """Each pair is two tasks of one letter. They start in the order of the alphabet."""
    send(*(ev.task(name, at=ord(name), id=name) for name in {*"".join(pairs)}))
    send(*(ev.delegated(parent, task, at=200) for parent, task in pairs))
    catch_up()


def outline(scope=None, limit=50, **filters):
    found, cursor = [], None
    while True:
        lines, cursor = nesting.find(Filters(**filters), scope, cursor, limit)
        found += ["-" * x.depth + x.view.task.id + (f"+{x.folded.tasks}" if x.folded else "") for x in lines]
        if not cursor:
            return " ".join(found)


@pytest.mark.parametrize("limit", [1, 50])
def test_each_delegate_is_once_under_its_nearest_parent(limit):
    delegate("ab", "bc", "ad", "ce", "ze")
    assert outline(limit=limit) == "z -e a -b --c -d"


def test_a_parent_that_does_not_match_hides_nothing():
    delegate("ab", "bc", "cd")
    send(ev.status("b", "completed", at=300))
    assert outline(state="working") == "c -d a"
    assert outline(q="work") == "d c b a"


def test_a_circle_that_is_entered_from_two_sides_is_listed():
    delegate("ax", "by", "xy", "yx")
    send(ev.status("a", "completed", at=300), ev.status("b", "completed", at=300))
    assert outline(state="working") == "y x"


def test_a_large_tree_is_folded_and_its_link_lists_the_rest(operator):
    delegate(*(f"a{name}" for name in "bcdefghij"), "yz")
    send(ev.status("b", "completed", at=300), ev.spend("a", "1", at=201), ev.spend("j", "0.5", at=201))
    assert outline() == "y -z a -c -d -e -f -g -h+3"
    page = operator.get("/tasks?state=working").text
    assert re.search(r"Workflow of 10 · .*at least </span>\$1\.50", page)
    rest = operator.get(unescape(re.search(r'href="([^"]+)">and 2 more', page)[1])).text
    assert re.findall(r'href="/tasks/worker/(\w)"', rest) == list("jihgfedca")


def test_a_limited_reader_is_told_that_the_total_lacks_some():
    send(ev.task("a", at=0), ev.spend("a", "1", at=1), ev.delegated("a", "b", at=1))
    send(ev.task("b", at=2), ev.spend("b", "5", at=3), ev.delegated("b", "c", at=3), agent="other")
    send(ev.task("c", at=4))
    catch_up()
    c, a = nesting.find(Filters(), frozenset(["worker"]), None, 50).lines
    assert (c.delegated, c.total, a.total.spend, a.total.hidden) == (True, None, {"USD": 10**9}, 1)
    assert outline(frozenset(["worker"]), workflow="other/b") == ""


@pytest.fixture
def spenders():
    send(*(ev.task(name, at=at) for at, name in enumerate(["dear", "tie", "free", "cheap", "euro", "silent"])))
    send(
        *(ev.spend(name, amount, at=9) for name, amount in {"dear": "7", "tie": "2", "cheap": "2", "free": "0"}.items())
    )
    send(ev.spend("euro", "90", currency="EUR", at=9))


@pytest.mark.parametrize("limit", [1, 2, 50])
@pytest.mark.parametrize("few", [1, 100])
def test_sorted_by_spend_unreported_comes_after_zero(spenders, monkeypatch, limit, few):
    monkeypatch.setattr(search, "_FEW", few)
    first, *tied, free, silent, euro = outline(limit=limit, sort="spend").split()
    assert (first, sorted(tied), free, silent, euro) == ("dear", ["cheap", "tie"], "free", "silent", "euro")


def test_spend_is_filtered_within_one_currency(spenders):
    assert outline(min_spend="2") == "cheap tie dear"
    assert outline(max_spend="0") == "free"
    assert outline(min_spend="8") == ""
    assert outline(min_spend="8", currency="eur") == "euro"


def test_the_download_and_the_command_sort_and_filter_alike(spenders, operator):
    listed = outline(sort="spend", min_spend=".5").split()
    rows = csv.DictReader(
        io.StringIO(operator.get("/tasks.csv?sort=spend&min_spend=.5").getvalue().decode("utf-8-sig"))
    )
    call_command("report", "--sort=spend", "--min-spend=.5", stdout=(out := io.StringIO()))
    assert [row["taskId"] for row in rows] == [task["taskId"] for task in json.loads(out.getvalue())["tasks"]] == listed


@pytest.mark.parametrize("amount", ["-1", "NaN", "1e9", "9999999999", "$5"])
def test_a_bad_amount_is_refused(amount):
    with pytest.raises(Refused, match=r"min_spend: .* is not an amount"):
        Filters(min_spend=amount)


def test_a_cursor_beyond_any_amount_is_refused():
    with pytest.raises(Refused, match="cursor"):
        search.find(Filters(sort="spend"), None, f"s{'9' * 19}_1")


def test_the_lineage_table_has_each_tasks_spend(operator):
    delegate("ab")
    send(ev.spend("b", "1.25", at=201))
    table = operator.get(url("a", "worker")).text.split('id="lineage-table"')[1]
    assert re.findall(r'<td class="num[^>]*>(.*?)</td>', table) == ["not reported", "$1.25"]

"""What the graph holds, read through its downloads."""

import csv
import io

import pytest

from tests.lineage.story import TRANSLATION, chain, diamonds, fan, reader, source, url
from tests.support import events as ev


def download(server, page, form="json", **options):
    answer = server.get(f"{page.replace('/lineage', '/lineage/export')}&format={form}", **options)
    assert answer.status_code == 200
    return answer.json() if form == "json" else list(csv.DictReader(io.StringIO(answer.text)))


def links(document):
    return {(x["upstreamTaskId"], x["downstreamTaskId"]): (x["kinds"], x["marked"]) for x in document["links"]}


def test_every_task_has_its_place_state_and_warning(told):
    tasks = download(told, TRANSLATION)["tasks"]
    assert {t["taskId"]: (t["position"], t["distance"], t["state"], t["warning"]) for t in tasks} == {
        "translation": ("root", 0, "canceled", None),
        "style-guide": ("upstream", 1, None, None),
        "glossary": ("upstream", 1, "completed", None),
        "retry": ("downstream", 1, "working", "resumed"),
        "index": ("downstream", 1, "working", "confirmed"),
        "summary": ("downstream", 1, "completed", "likely"),
        "newsletter": ("downstream", 2, "working", "inherited"),
    }


def test_links_have_their_kinds_and_only_those_that_carry_a_warning_are_marked(told):
    assert links(download(told, TRANSLATION)) == {
        ("style-guide", "translation"): (["referenced"], False),
        ("glossary", "translation"): (["delegated"], False),
        ("translation", "retry"): (["resumes", "declared"], False),
        ("translation", "index"): (["declared"], True),
        ("translation", "summary"): (["referenced"], True),
        ("summary", "newsletter"): (["referenced"], True),
    }


def test_only_the_paths_from_canceled_tasks(told):
    rows = download(told, TRANSLATION + "&only=canceled", "csv")
    assert {row["taskId"] for row in rows} == {"translation", "index", "summary", "newsletter"}


def test_both_sides_of_every_diamond_are_marked(server):
    server.send(*diamonds("gem", 30))
    found = links(download(server, url("gem")))
    assert len(found) == 120
    assert all(marked for _, marked in found.values())


def test_one_target_named_in_two_ways_is_one_link(server):
    server.send(*source("twice"), *reader("namer", "twice"), ev.consumed("namer", "twice", "a", source_agent="worker"))
    assert links(download(server, url("twice"))) == {("twice", "namer"): (["declared", "referenced"], True)}


def test_a_task_in_a_cycle_is_on_both_sides(server):
    server.send(*reader("hen", "egg"), *reader("egg", "hen"))
    assert [t["position"] for t in download(server, url("hen"))["tasks"]] == ["root", "both"]
    assert server.get(url("hen")).text.count('<a id="edge-') == 2


def test_a_context_is_its_tasks_and_all_around_them(told):
    tasks = download(told, "/lineage?context=c2")["tasks"]
    assert {t["taskId"] for t in tasks if t["position"] == "root"} == {"summary", "index"}
    assert {t["taskId"] for t in tasks if t["position"] == "downstream"} == {"newsletter"}


def test_the_table_is_complete_however_little_is_drawn(server):
    server.send(*chain("long", 120), *fan("wide", 70))
    assert "long-119" not in server.get(url("long")).text
    assert "120 downstream</td>" in server.get(url("long", page=3)).text
    assert len(download(server, url("wide"), "links-csv")) == 70
    assert "64 more downstream" in server.get(url("wide")).text
    assert "more in this context" in server.get("/lineage?context=wide").text


def test_tasks_outside_the_scope_are_drawn_but_never_named(told):
    token = told.token("viewer", "publisher")
    page = url("newsletter", "publisher")
    document = download(told, page, token=token)
    assert [t["known"] for t in document["tasks"]] == ["yes", "hidden", "hidden", "hidden"]
    views = [f"&node={t['node']}" for t in document["tasks"]]
    views += [f"&edge={x['upstream']}_{x['downstream']}" for x in document["links"]]
    for text in [str(document), *(told.get(page + view, token=token).text for view in views)]:
        for secret in (
            "translation",
            "translator",
            "Translat",
            "summarizer",
            "Summarize",
            "glossary",
            "style-guide",
            "doc5",
            "In short",
        ):
            assert secret not in text
    assert told.get(TRANSLATION, token=token).status_code == 404
    assert told.get("/lineage?context=c2", token=token).status_code == 404
    assert "Translate" not in told.get("/lineage", token=token).text


def test_a_node_that_is_no_part_of_the_graph_cannot_be_selected(told):
    stranger = download(told, url("index", "summarizer"))["tasks"][0]["node"]
    assert "Index the German" not in told.get(url("retry", "translator", node=stranger)).text


def test_names_stay_text(server):
    name = '=1+1"><i>/\n'
    server.send(*source(name), *reader("plain", name))
    assert "<i>" not in server.get(url(name)).text
    assert download(server, url(name), "csv")[0]["taskId"] == "'" + name


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("&depth=0", "depth must be a whole number from 1, or all."),
        ("&page=x", "page must be a whole number from 1."),
        ("&node=" + "9" * 30, "node must be the number of a node."),
        ("&edge=1", "edge must be the numbers of two nodes, as in 3_7."),
        ("&more=sideways1", "more must be up or down, and the number of a node."),
        ("&context=c1", "Give agent and task, or context."),
    ],
)
def test_a_bad_address_names_its_fault(told, query, cause):
    answer = told.get(TRANSLATION + query)
    assert answer.status_code == 400
    assert cause in answer.text


def test_an_unknown_task_is_not_found(server):
    assert server.get(url("no\0such")).status_code == 404

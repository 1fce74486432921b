import csv
import io
import json

import pytest

from tasks.db import search_index
from tasks.models.derived import MessageRow
from tasks.queries import search
from tasks.queries.search import Filters
from tasks.services.rebuild import rebuild
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def found(scope=None, **filters):
    return [view.task.id for view in search.find(Filters(filters), scope).tasks]


@pytest.fixture
def tasks():
    send(
        ev.task("7f3a-100%", text="Translate the spring catalogue", context="ctx-north", type="translation", at=1),
        ev.chunk("7f3a-100%", "a1", name="returns_policy.fr.txt", at=2),
        ev.task("7f9b", text="Résumé the user's report: Привет", context="ctx-south", agent="other", at=3),
    )


@pytest.mark.parametrize(
    ("q", "ids"),
    [
        ("7f", ["7f9b", "7f3a-100%"]),
        (" 7f3a-100% ", ["7f3a-100%"]),
        ("ctx-s", ["7f9b"]),
        ("CATALOG spring", ["7f3a-100%"]),
        ("returns_policy.fr.txt", ["7f3a-100%"]),
        ("policy", ["7f3a-100%"]),
        ("résumé", ["7f9b"]),
        ("user's", ["7f9b"]),
        ("Привет", ["7f9b"]),
        ("spring report", []),
        *((odd, []) for odd in ("%", "7_", '"', "a' OR 1=1 --", "NEAR(x y)*", "\\", "!x | y:*", "\0x", "😀")),
    ],
)
def test_search(tasks, q, ids):
    assert found(q=q) == ids


WORDS = (
    "Fly to “Zürich”—then Łódź, SÃO Paulo, İstanbul, Việt Nam, Tromsø, Hauptstraße, Cafe\u0301, Москва, 서울 がっこう"
)
UUID = "7f3a91c2-55d1-4c0e-9a77-3be1d2aa0b4e"


def test_accents_and_case_do_not_matter():
    send(ev.task("marked", text=WORDS), ev.task("plain", text="Zurich"), ev.chunk("named", "a", name="Übersicht.pdf"))
    for q in ("zurich", "ZÜRICH", "Zu\u0308r", "«zürich»"):
        assert sorted(found(q=q)) == ["marked", "plain"], q
    words = "then lodz ŁÓDŹ são istanbul viet tromso hauptstrasse hauptstraße café cafe москва МОСКВА 서울 がっこう"  # noqa: RUF001
    assert [q for q in words.split() if found(q=q) != ["marked"]] == []
    assert found(q="ubersicht") == ["named"]
    MessageRow.objects.update(text="")
    assert found(q="lodz") == found(q="zurich") == []


def test_text_that_was_stored_before_is_indexed_again():
    send(ev.task("old", text=WORDS))
    search_index.reinstall("default")
    assert found(q="zurich lodz") == ["old"]
    MessageRow.objects.all().delete()
    send(ev.task("new", text="Other words"))
    assert found(q="lodz") == []


def test_an_id_is_found_as_lists_show_it(operator):
    send(ev.task(UUID), ev.task(UUID[:-1] + "f"))
    assert "7f3a91c2…0b4e" in text_of(operator.get("/tasks"))
    assert found(q="7f3a91c2…0b4e") == found(q="7f3a91c2...0b4e") == found(q="…0b4e") == [UUID]
    assert len(found(q="7f3a91c2…")) == 2
    assert found(q="…") == found(q="7f3a91c2…0b4_") == []


def test_the_ledger_ignores_case_and_accents_too(operator):
    send(ev.effect("t", key="k", description="Mailed ÅSA in Zürich"))
    assert ["Mailed" in text_of(operator.get("/effects", {"q": q})) for q in ("åsa in zurich", "bern")] == [True, False]


def test_search_stays_within_the_scope(tasks):
    assert found(frozenset({"worker"}), q="the") == ["7f3a-100%"]


def test_the_index_follows_a_rebuild_and_an_erasure(tasks):
    rebuild()
    assert found(q="catalogue") == found(q="returns") == ["7f3a-100%"]
    MessageRow.objects.update(text="")
    search_index.purge()
    assert found(q="catalogue") == []


def test_periods(tasks):
    send(ev.task("new"))
    assert found(within="15m") == ["new"]
    assert found(since="2026-03-02T11:00:02+01:00", until="2026-03-03") == ["7f9b"]
    assert found(since="2026-03-02T11:00:02 01:00", until="2026-03-03") == ["7f9b"]


@pytest.mark.parametrize(
    "bad", ["state=done", "since=yesterday", "until=0001-01-01T00:00%2B05:00", "within=1y", "cursor=1_" + "9" * 30]
)
def test_a_bad_filter_is_named(operator, bad):
    response = operator.get(f"/tasks?{bad}")
    assert response.status_code == 400
    assert f"{bad.split('=')[0]}: " in response.content.decode()


@pytest.mark.parametrize("limit", [1, 2, 3, 4])
def test_burn_puts_the_fastest_first_and_loses_no_task(limit):
    send(ev.task("long-ago", at=0), ev.spend("long-ago", "99", at=1), ev.task("idle", at=2))
    send(ev.spend("slow", "1"), ev.spend("fast", "2"), ev.spend("fast", "2"), ev.spend("mid", "3"))
    ids, cursor = [], None
    while not ids or cursor:
        views, cursor = search.find(Filters(sort="burn"), None, cursor, limit)
        ids += [view.task.id for view in views]
    assert ids == ["fast", "mid", "slow", "idle", "long-ago"]


def test_tasks_that_started_at_once_are_paged_by_id():
    for task_id, agent in (("b", "worker"), ("c", "worker"), ("a", "worker"), ("b", "other")):
        send(ev.task(task_id, at=0), agent=agent)
    ids, cursor = [], None
    while not ids or cursor:
        [view], cursor = search.find(Filters(), None, cursor, limit=1)
        ids.append(view.task.id)
    assert ids == ["c", "b", "b", "a"]


def test_the_next_page_keeps_the_filter(operator):
    send(*(ev.task(f"t{n}", text=f"Job {n}.", type="odd" if n % 2 else "even", at=n) for n in range(120)))
    second = text_of(operator.get("/tasks" + link(operator.get("/tasks?type=odd"), "Next page").split("#")[0]))
    assert "Job 19." in second and "Job 21." not in second and "Job 18." not in second


def test_downloads_take_the_same_filters(operator, tasks):
    send(ev.task("=cmd()", text="spring"), ev.spend("=cmd()", "0.000000001"), ev.spend("=cmd()", "2", currency="EUR"))
    rows = csv.DictReader(io.StringIO(operator.get("/tasks.csv?q=spring").getvalue().decode()))
    assert [(row["taskId"], row["currency"], row["total"], row["window"]) for row in rows] == [
        ("'=cmd()", "EUR", "2", ""),
        ("'=cmd()", "USD", "0.000000001", ""),
        ("7f3a-100%", "", "", ""),
    ]
    downloaded = json.loads(operator.get("/tasks.json?q=spring").getvalue())
    assert [task["taskId"] for task in downloaded["tasks"]] == ["=cmd()", "7f3a-100%"]


def test_the_api_and_report_search_too(server):
    server.send(ev.task("a", text="Find the needle"), ev.task("b", text="Make hay"))
    assert [task["taskId"] for task in server.report("--q", "needle")] == ["a"]
    assert server.get("/api/v1/tasks?q=needle&sort=burn").json()["tasks"] == server.report("--q", "needle")

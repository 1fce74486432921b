"""A chat, in which every stopped answer warns all later turns."""

import json
import re
from io import StringIO

import pytest
from django.core.management import call_command

from tasks.db.sql import postgres, select
from tasks.derived import warnings
from tasks.derived.derive import catch_up
from tasks.models.agents import Agent
from tasks.models.log import TaskRow
from tasks.queries import tasks
from tasks.rules.access import Principal
from tasks.services import agents, people, tokens
from tests.support import events as ev
from tests.support.chat import chat
from tests.support.recording import levels, report, send, task

TURNS = 35


@pytest.fixture(autouse=True)
def turns(db):
    send(*chat(TURNS))
    report()


@pytest.fixture
def api(client):
    token = tokens.add(Principal("test", "admin"), "reader", "viewer", None)
    return lambda address: client.get(address, headers={"Authorization": f"Bearer {token}"}).json()


@pytest.fixture
def derived(monkeypatch):
    """The regions whose warnings are derived from now on."""
    regions, derive = [], warnings.derive
    monkeypatch.setattr(warnings, "derive", lambda region, *rest: regions.append(region) or derive(region, *rest))
    return regions


def pages(api, address):
    while address:
        page = api(address)
        yield page["tasks"]
        address = page["next"]


def without_paths(found):
    return [each | {"warnings": [warning | {"path": None} for warning in each["warnings"]]} for each in found]


def printed(*options):
    call_command("report", *options, stdout=(out := StringIO()), stderr=StringIO())
    return json.loads(out.getvalue())["tasks"]


@pytest.mark.parametrize("order", ["newest", "spend", "burn"])
def test_pages_hold_fewer_tasks_and_give_the_same_ones(api, monkeypatch, order):
    [whole] = pages(api, f"/api/v1/tasks?sort={order}")
    monkeypatch.setattr(tasks, "MOST_STEPS", 150)  # less than the last turn alone
    parts = list(pages(api, f"/api/v1/tasks?sort={order}"))
    lean = list(pages(api, f"/api/v1/tasks?sort={order}&paths=false"))
    assert len(whole) == TURNS > len(parts) > len(lean) > 1
    assert [each for part in parts for each in part] == whole == printed("--sort", order)
    assert [each for part in lean for each in part] == without_paths(whole) == printed("--sort", order, "--no-paths")


def test_one_task_without_paths(api):
    for address in ("/api/v1/tasks/worker/turn-12?", "/api/v1/task?agent=worker&taskId=turn-12&"):
        assert [api(address + "paths=false")] == without_paths([api(address)]) != [api(address)]


def test_paths_part_at_a_fork_and_read_a_row_for_each_turn(monkeypatch):
    send(ev.task("side", at=0), ev.chunk("side", "a", append=True, at=1), ev.status("side", "canceled", at=2))
    send(ev.message("turn-32", references=["side"], at=320.5))
    found = {w["source"]["taskId"]: [step["taskId"] for step in w["path"]] for w in task("turn-34")["warnings"]}
    wanted = {f"turn-{source}": [f"turn-{n}" for n in range(source, TURNS)] for source in (0, 10, 20, 30)}
    assert found == wanted | {"side": ["side", "turn-32", "turn-33", "turn-34"]}

    view, rows, select = tasks.get_task("worker", "turn-34", None), [], tasks.select
    monkeypatch.setattr(tasks, "select", lambda *query: rows.extend(got := select(*query)) or got)
    tasks.paths([(view.pk, warning.source.pk) for warning in view.warnings], None)
    assert len(rows) <= 2 * (TURNS + 1) + len(found)  # each task's way up and its name, and the fork


@pytest.mark.parametrize(
    "event",
    [
        ev.spend("turn-0", "1", at=1.5),
        ev.spend("turn-1", "1", at=11.5),
        ev.spend("turn-10", "1", at=900),
        ev.effect("turn-0", at=900),
        ev.message("turn-1", "Thanks", at=900),
    ],
)
def test_a_change_that_cannot_alter_a_warning_derives_none(derived, event):
    assert send(event).accepted == 1
    catch_up()
    assert derived == []


def test_a_late_charge_still_fails_its_check():
    send(ev.spend("turn-0", "1", at=900))
    assert "active_after_cancel" in task("turn-0")["checks"]


def test_a_change_that_can_is_derived_beside_a_charge(derived):
    send(ev.spend("turn-30", "1", at=301.5), ev.chunk("turn-30", "answer", append=True, last=True, at=302.5))
    assert levels("turn-34") == {f"turn-{source}": "inherited" for source in (0, 10, 20)}
    assert derived
    send(ev.spend("turn-32", "1", at=321.5), ev.status("turn-32", "failed", at=320.5))
    assert levels("turn-33")["turn-32"] == "possible"


def test_a_page_leaves_many_warnings_to_the_job(monkeypatch):
    monkeypatch.setattr(warnings, "_QUICK_WARNINGS", 20)
    send(ev.chunk("turn-30", "answer", append=True, last=True, at=302.5))
    assert catch_up(timeout=60)
    send(ev.chunk("turn-0", "answer", append=True, last=True, at=2.5))
    assert (catch_up(timeout=60), catch_up()) == (False, True)
    assert levels("turn-34") == {"turn-10": "inherited", "turn-20": "inherited"}


def test_the_page_leads_with_the_nearest_source(operator):
    page = operator.get("/tasks/worker/turn-34").text
    names = dict(TaskRow.objects.values_list("pk", "a2a_id"))
    assert [names[int(pk)] for pk in re.findall(r'id="warning-(\d+)"', page)] == [f"turn-{n}" for n in (30, 20, 10, 0)]
    assert "An administrator can prevent that" in page and "Mark them automatic" not in page
    assert "offer-automatic" not in operator.get("/tasks/worker/turn-1").text


def test_an_administrator_is_offered_to_mark_references_automatic(client):
    client.force_login(people.add("admin", "admin").user)
    page = client.get("/tasks/worker/turn-34").text
    [link] = re.findall(r'href="([^"#]+)[^"]*">Mark them automatic', page)
    form = client.get(link.replace("&amp;", "&")).context["form"]
    assert form["automatic_references"].value() and not Agent.objects.get().automatic_references
    agents.save("worker", automatic_references=True)
    assert levels("turn-34") == {}
    assert "offer-automatic" not in client.get("/tasks/worker/turn-34").text


def test_postgresql_compiles_no_query():
    """Compiling the walk along a path took longer than the walk. SQLite has no such setting."""
    assert not postgres() or select("SHOW jit") == [("off",)]

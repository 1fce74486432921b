import html
import re
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest

from dashboard.views import workflow
from tasks.rules.access import Principal
from tasks.services import agents, people, tokens
from tests.cancel_many.forms import opened, requested
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

PAGE = "/workflow?agent=worker&task=boss"
API = "/api/v1/workflow?agent=worker&taskId=boss"


@pytest.fixture
def sign_in(client, db):
    """Nothing sends the outbox in this process, so the agents' URL is never called."""
    for name in ("worker", "helper"):
        agents.save(name, url="http://127.0.0.1:9")

    def sign_in(role="operator", scope=None):
        client.force_login(people.add(role, role, scope).user)
        return client

    return sign_in


@pytest.fixture
def orphans(sign_in):
    """boss is canceled, and its delegates go on. Both halves delegate to shared, which delegates back to boss."""
    send(
        ev.task("boss", text="Plan", at=0),
        ev.spend("boss", "1", at=1),
        *(ev.delegated("boss", child, at=2) for child in ("left", "ghost")),
        ev.delegated("boss", "right", to_agent="helper", at=3),
        ev.task("left", text="Left half", at=2),
        ev.task("right", text="Right half", agent="helper", at=3),
        ev.delegated("left", "shared", at=4),
        ev.delegated("right", "shared", to_agent="worker", agent="helper", at=4),
        ev.task("shared", text="Shared part", at=4),
        ev.delegated("shared", "boss", at=5),
        ev.spend("shared", "0.50", at=6),
        ev.status("left", "completed", at=7),
        ev.cancel_request("boss", at=10),
        ev.status("boss", "canceled", at=11),
        ev.spend("shared", "0.25", since=ev.stamp(8), at=12),
        ev.spend("shared", "2", at=20),
        ev.spend("right", "3", currency="EUR", agent="helper", at=20),
        ev.task("stranger", references=["boss"], at=21),
        ev.spend("stranger", "100", at=22),
    )


def api(client, url, scope=None):
    secret = tokens.create_token(f"reader-{len(url)}", "viewer", scope)
    return client.get(url, headers={"Authorization": f"Bearer {secret}"})


def rows(page):
    return re.findall(r'id="row-([^"]+)"', page if isinstance(page, str) else page.content.decode())


def test_it_shows_each_task_once_with_the_total_and_what_followed_the_request(sign_in, orphans):
    text = text_of(sign_in().get(PAGE))
    assert "Total spend at least 3.00 EUR + $3.75" in text
    assert "1 task reported no spend, 1 task never heard of" in text
    assert "First task: none reported Delegates: at least 3.00 EUR + at least $2.00 to $2.25" in text
    assert "The first task has ended, and 2 delegates have not." in text
    table = text.partition("Tasks over time")[2]
    names = re.findall("Plan|Left half|Shared part|ghost|Right half", table)
    assert names == ["Plan", "Left half", "Shared part", "ghost", "Right half"]
    assert "ghost never heard of, and may be running Unknown not known" in table
    assert "Delegate still running" in table and "$2.75 $2.00 to $2.25 since the request" in table


def test_a_task_outside_the_readers_access_is_counted_and_not_named(sign_in, orphans):
    client = sign_in("viewer", ["worker"])
    page = client.get(PAGE)
    assert "Total spend at least $3.75" in text_of(page) and "A task outside your access" in text_of(page)
    assert "Only an operator can cancel." in text_of(page)
    for answer in (page, api(client, API, ["worker"])):
        assert answer.status_code == 200 and not re.search(rb"helper|Right half|EUR", answer.content)
    assert client.get("/workflow?agent=helper&task=right").status_code == 404


def test_the_api_gives_the_same_facts_in_pages(client, orphans):
    found = api(client, API + "&limit=3").json()
    assert found["spend"]["atLeast"] and found["cancelRequestedAt"] == ev.stamp(10)
    assert [tuple(amount.values()) for amount in found["spend"]["amounts"]] == [
        ("EUR", "3", "3", "0"),
        ("USD", "3.75", "2", "0.25"),
    ]
    assert [found[key] for key in ("total", "running", "notReported", "unknown")] == [5, 2, 1, 1]
    assert "delegate_still_running" in found["tasks"][0]["checks"]
    rest = api(client, found["next"]).json()
    assert rest["next"] is None
    assert [(task["taskId"], task["depth"], task["state"]) for task in found["tasks"] + rest["tasks"]] == [
        ("boss", 0, "canceled"),
        ("left", 1, "completed"),
        ("shared", 2, "working"),
        ("ghost", 1, None),
        ("right", 1, "working"),
    ]


def test_the_workflow_is_canceled_though_its_first_task_has_ended(sign_in, orphans):
    client, url = sign_in(), "/cancel/workflow?agent=worker&task=boss"
    assert html.escape(url) in client.get(PAGE).content.decode()
    assert "1 delegated task was never heard of" in text_of(client.get(url))
    confirm = opened(client, url)
    assert requested() == []
    assert confirm().status_code == 302
    assert requested() == ["right", "shared"]


def test_a_running_first_task_is_canceled_with_the_rest(sign_in):
    send(ev.task("boss"), ev.delegated("boss", "part"), ev.task("part"), ev.task("reader", references=["boss"]))
    opened(sign_in(), "/cancel/workflow?agent=worker&task=boss")()
    assert requested() == ["boss", "part"]


def test_our_own_request_does_not_make_a_silent_task_look_alive(sign_in):
    send(ev.task("boss", at=0), ev.delegated("boss", "part", at=1), ev.task("part", at=1))
    opened(client := sign_in(), "/cancel/workflow?agent=worker&task=boss")()
    page = client.get(PAGE)
    for row in page.context["rows"]:
        heard, onward = row.bar.stretches
        assert onward.kind == "onward" and heard.right < page.context["line"]


def test_once_the_first_task_has_ended_the_line_is_a_delegates_request(sign_in):
    send(
        *(ev.task(name, at=0) for name in ("boss", "early", "late")),
        *(ev.delegated("boss", name, at=1) for name in ("early", "late")),
        ev.cancel_request("early", at=2),
        ev.status("boss", "completed", at=3),
        ev.spend("late", "1", at=4),
        ev.cancel_request("late", at=5),
        ev.spend("late", "0.30", at=6),
    )
    assert "Delegates: at least $0.30" in text_of(sign_in().get(PAGE))


def test_an_aborted_call_makes_the_total_a_lower_bound_with_an_estimate_beside_it(sign_in):
    send(
        ev.task("boss", at=0),
        ev.delegated("boss", "part", at=1),
        ev.spend("boss", "1", at=1),
        ev.task("part", at=1),
        ev.spend("part", "1", at=2),
    )
    client = sign_in()
    assert "Total spend $2.00 Tasks" in text_of(client.get(PAGE))
    send(ev.call("part", "c1", "aborted", since=3, at=4, model="gpt-4o", size={"input": 40_000, "output": 400}))
    assert "Total spend at least $2.00 Estimate of what it lacks: ≈ $0.0" in text_of(client.get(PAGE))


def test_tokens_with_no_price_are_named_in_the_total(sign_in):
    send(ev.task("boss"), ev.spend("boss", "1"), ev.delegated("boss", "part"), ev.task("part"))
    send(ev.spend("part", model="home-made", tokens={"input": 5, "output": 1}))
    assert "at least $1.00 + 6 unpriced tokens 1 task used tokens that have no price" in text_of(sign_in().get(PAGE))


def test_the_way_up_ends_at_the_last_task_that_the_reader_may_see(sign_in):
    send(ev.task("top", agent="helper"), ev.delegated("top", "boss", to_agent="worker", agent="helper"))
    send(ev.task("boss"), ev.delegated("boss", "part"), ev.task("part"))
    client = sign_in("viewer", ["worker"])
    assert html.escape(PAGE) in client.get("/tasks/worker/part").content.decode()
    assert "Delegated by a task outside your access" in text_of(client.get(PAGE))


def test_a_task_that_delegates_or_is_a_delegate_links_to_its_workflow(sign_in):
    send(*map(ev.task, ("boss", "part", "leaf", "alone")), ev.delegated("boss", "part"), ev.delegated("part", "leaf"))
    client = sign_in()
    for name in ("boss", "part", "leaf"):
        assert html.escape(PAGE) in client.get(f"/tasks/worker/{name}").content.decode()
    assert b"/workflow?" not in client.get("/tasks/worker/alone").content
    assert link(client.get("/workflow?agent=worker&task=leaf"), "Up to the whole workflow") == PAGE


@pytest.mark.parametrize("deep", [False, True])
def test_a_large_workflow_draws_what_matters_keeps_its_rows_and_lists_the_rest(sign_in, deep):
    names = ["boss", *(f"t{n}" for n in range(1, 260))]
    events = [ev.task("boss", at=0)]
    for before, name in pairwise(names):
        events += [ev.task(name, "working" if name == "t250" else "completed", text=f"Part {name}.", at=1)]
        events += [ev.delegated(before if deep else "boss", name, at=1), ev.spend(name, "0.01", at=1)]
    send(*events, ev.spend("t240", "5", at=1))
    client = sign_in()
    page = client.get(PAGE)
    drawn = [key for key in rows(page) if key.isdigit()]
    assert len(drawn) == workflow.ROWS and "Part t250." in text_of(page) and "Part t240." in text_of(page)
    assert "at least $7.59" in text_of(page) and "Part t200." not in text_of(page)

    send(*(ev.spend(f"t{n}", "9", at=2) for n in range(200, 230)))
    [query] = parse_qs(urlsplit(page.context["live"].socket).query)["params"]
    updated = workflow.LIVE.render(query, Principal("", "viewer", None)).regions["workflow/waterfall.html"]
    assert [key for key in rows(updated) if key in drawn] == drawn and "Part t200." in updated

    listed, page = [], client.get(link(page, "List all"))
    while b">Next<" in page.content:
        listed, page = listed + rows(page), client.get(link(page, "Next"))
    assert len(set(listed + rows(page))) == len(names)
    assert client.get(PAGE + "&from=99999").status_code == 200 and client.get(PAGE + "&from=x").status_code == 400

"""Warnings follow the graph as it changes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from django.db import connection

from tasks.derived.derive import catch_up, mark_agent
from tasks.models.agents import Agent
from tasks.queries.cancels import impact
from tasks.queries.tasks import get_task
from tests.support import events as ev
from tests.support.recording import levels, report, send, task

pytestmark = pytest.mark.django_db


def producer(task_id, at, *references, agent=None):
    return [
        ev.task(task_id, references=references, at=at, agent=agent),
        ev.chunk(task_id, "x", append=True, at=at + 1, agent=agent),
    ]


def test_a_pending_cancel_puts_at_risk_and_a_completion_clears():
    send(*producer("u", 0), *producer("d", 2, "u"), *producer("e", 4, "d"))
    catch_up()
    assert levels("e") == {}
    assert [warned.level for warned in impact(get_task("worker", "u", None).pk, None).values()] == ["at_risk"] * 2
    send(ev.cancel_request("u", at=6))
    assert levels("d") == levels("e") == {"u": "at_risk"}
    send(ev.status("u", "completed", at=7))
    assert levels("d") == levels("e") == {}


def test_a_page_leaves_a_wide_graph_to_the_job():
    send(*producer("u", 0), *(ev.task(f"d{n}", references=["u"], at=2) for n in range(2100)))
    assert catch_up(timeout=60)
    send(ev.status("u", "canceled", at=6))
    assert (catch_up(timeout=60), catch_up()) == (False, True)
    assert len(impact(get_task("worker", "u", None).pk, None)) == 2100


def test_a_failure_warns_too():
    send(*producer("u", 0), *producer("d", 2, "u"), ev.status("u", "failed", at=6))
    assert [(w["cause"], w["level"]) for w in task("d")["warnings"]] == [("failed", "likely")]


def test_an_id_resolves_and_unresolves_as_tasks_appear():
    send(*producer("d", 2, "u"))
    assert task("d")["references"] == [{"agent": None, "taskId": "u"}]
    send(*producer("u", 0), ev.status("u", "canceled", at=6), agent="east")
    assert levels("d") == {"u": "likely"}
    send(*producer("u", 0), agent="west")
    assert (levels("d"), task("d")["references"]) == ({}, [{"agent": None, "taskId": "u"}])
    send(*producer("u", 0))
    assert task("d")["references"] == [{"agent": "worker", "taskId": "u"}]


def test_automatic_references_do_not_flag_a_conversation():
    send(*producer("u", 0), *producer("early", 2, "u"), ev.status("u", "canceled", at=5))
    send(*producer("next", 6, "u"), *producer("later", 8, "next", "early"))
    assert (levels("next"), levels("later")) == ({"u": "likely"}, {"u": "inherited"})
    Agent.objects.update(automatic_references=True)
    mark_agent(Agent.objects.get())
    assert (levels("early"), levels("next"), levels("later")) == ({"u": "likely"}, {"u": "possible"}, {})


def test_thirty_diamonds_give_a_shortest_path():
    send(*producer("0", 0), ev.status("0", "canceled", at=2))
    for n in range(30):
        send(*producer(f"l{n}", 3, str(n)), *producer(f"r{n}", 3, str(n)), *producer(str(n + 1), 3, f"l{n}", f"r{n}"))
    assert len(task("30")["warnings"][0]["path"]) == 61


def test_references_past_the_limit_cost_only_their_event(settings):
    settings.LIMITS = replace(settings.LIMITS, references=2)
    receipt = send(
        ev.message("t", references=["a", "b"]), ev.message("t", references=["c"]), ev.message("t", references=["a"])
    )
    assert receipt.accepted == 2
    assert receipt.refused == [(1, "referenceTaskIds: the task would refer to more than the limit of 2 tasks")]


@pytest.mark.django_db(transaction=True)
def test_a_cancel_and_a_new_edge_that_commit_at_once():
    rounds, together = range(15), Barrier(2)
    send(*(event for n in rounds for event in producer(f"u{n}", 0)))

    def race(make):
        for n in rounds:
            together.wait(60)
            send(make(n))
            catch_up()
        connection.close()

    makers = [lambda n: ev.status(f"u{n}", "canceled", at=9), lambda n: ev.task(f"d{n}", references=[f"u{n}"], at=5)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(race, makers))
    tasks = report()
    assert [len(tasks["worker", f"d{n}"]["warnings"]) for n in rounds] == [1] * len(rounds)

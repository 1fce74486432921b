import csv

import pytest

from tasks.models.outbox import Attempt
from tests.cancel_many.forms import opened, requested
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

API = "/api/v1/bulk-cancels"


def cancel(client, *names, key=""):
    tasks = [dict(zip(("agent", "taskId"), name.split("/"), strict=True)) for name in names]
    return client.post(API, {"tasks": tasks, "reason": "Runaway", "key": key}, content_type="application/json")


def answer(task_id, result, open=False):
    Attempt.objects.filter(task__a2a_id=task_id, open=True).update(result=result, open=open, sent_at=1)


def test_each_target_has_its_outcome_on_the_page_and_in_both_downloads(operator):
    answers = ("refused", "not_found", "expired", "no_answer")
    names = (*answers, "unreachable", "waiting", "requested", "canceled", "not_honored", "ended_first")
    send(*(ev.task(name, at=0) for name in names), ev.task("no_url", agent="mute"), ev.status("ended_first", "failed"))
    stored = cancel(operator, *(f"worker/{name}" for name in names), "mute/no_url")
    assert stored.status_code == 202
    for name in answers:
        answer(name, name)
    answer("unreachable", "unreachable", open=True)
    answer("requested", "accepted")
    answer("not_honored", "accepted")
    send(ev.status("canceled", "canceled"), ev.status("not_honored", "completed"))

    page, expected = operator.get(stored.json()["page"]), {name: name for name in (*names, "no_url")}
    assert "8 of 11 have not ended" in text_of(page) and "Cancel requested 1 Canceled 1" in text_of(page)
    document = operator.get(f"{API}/{stored.json()['id']}").json()
    assert {target["taskId"]: target["outcome"] for target in document["targets"]} == expected
    assert document["totals"] == dict.fromkeys(expected, 1)
    rows = csv.DictReader(b"".join(operator.get(f"{API}/{document['id']}.csv")).decode().splitlines())
    assert {row["taskId"]: row["outcome"] for row in rows} == expected


def test_only_a_request_that_may_have_arrived_can_be_not_honored(operator):
    send(ev.task("old", at=0), ev.task("unsent", at=0), ev.task("twice", at=0))
    url = f"{API}/{cancel(operator, 'worker/old', 'worker/unsent', 'worker/twice').json()['id']}"
    answer("twice", "accepted")
    cancel(operator, "worker/twice")
    answer("twice", "unneeded")
    answer("unsent", "unneeded")
    send(ev.status("old", "canceled", at=5), ev.status("unsent", "completed"), ev.status("twice", "completed"))
    assert [t["outcome"] for t in operator.get(url).json()["targets"]] == ["ended_first", "ended_first", "not_honored"]


def test_pages_cover_every_target_once_and_totals_cover_all(operator):
    send(*(ev.task(f"t{n}", text=f"Job-{n}.") for n in range(60)))
    url = opened(operator, "/cancel/matching")().url
    send(ev.status("t7", "canceled"))
    first = operator.get(url)
    both = text_of(first) + text_of(operator.get(url + link(first, "Next page")))
    assert [both.count(f"Job-{n}.") for n in range(60)] == [1] * 60
    assert "Waiting 59 Canceled 1" in text_of(first)
    assert text_of(operator.get(f"{url}?outcome=canceled")).count("Job-") == 1
    assert operator.get(f"{url}?outcome=gone").status_code == 400


def test_a_limited_viewer_sees_only_their_own_targets(sign_in):
    send(ev.task("mine"), ev.task("hush", agent="helper"))
    stored = cancel(sign_in(), "worker/mine", "helper/hush").json()
    viewer = sign_in("viewer", ["worker"])
    assert "1 of them is outside your access" in text_of(viewer.get(stored["page"]))
    for url in (stored["page"], f"{API}/{stored['id']}", f"{API}/{stored['id']}.csv"):
        body = b"".join(viewer.get(url))
        assert b"mine" in body and b"hush" not in body and b"helper" not in body
    assert sign_in("viewer", ["nobody"], name="second").get(stored["page"]).status_code == 404


def test_a_key_makes_a_second_call_harmless(operator):
    send(ev.task("a"), ev.task("b"))
    first = cancel(operator, "worker/a", "worker/a", key="k").json()
    assert cancel(operator, "worker/b", key="k").json() == first | {"repeat": True} and requested() == ["a"]


@pytest.mark.parametrize("name", ["worker/typo", "helper/hidden"])
def test_one_unknown_task_is_named_and_nothing_is_requested(sign_in, name):
    send(ev.task("a"), ev.task("hidden", agent="helper"))
    refusal = cancel(sign_in(scope=["worker"]), "worker/a", name)
    assert refusal.status_code == 404 and refusal.json()["error"].startswith("tasks.1: No such task")
    assert requested() == []

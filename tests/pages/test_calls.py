"""Model calls on the pages: estimates stand beside what was reported, and totals that lack something say so."""

import csv
import re

import pytest

from dashboard.links import about
from dashboard.views.task import pictures
from tasks.models.agents import Agent
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def call(name, state, since, at, output=None, task="t", **fields):
    """At gpt-4o's price, its input of 10,000 tokens costs $0.025."""
    size = {"input": 42_000} | ({} if output is None else {"output": output})
    return ev.call(task, name, state, since=since, at=at, **{"model": "gpt-4o", "size": size} | fields)


def paid(name, since, at):
    return ev.call("t", name, "finished", since=since, at=at, amount="0.5")


ABORTED = (
    ev.task("t", at=0),
    call("c", "inFlight", 50, 50, 0),
    ev.cancel_request("t", at=60),
    call("c", "inFlight", 50, 60, 3_780),
    call("c", "aborted", 50, 60.2, 4_200),
    ev.status("t", "canceled", at=60.25),
)


def test_a_task_whose_only_cost_was_an_aborted_call_has_a_headline(operator):
    send(*ABORTED)
    text = text_of(operator.get("/tasks/worker/t"))
    assert "Window 250 ms Spend in the window none reported Estimate: ≈ $0.001 " in text
    assert "Estimate, not reported ≈ $0.035 1 call aborted" in text
    assert "Total spend not reported" in text
    [row] = csv.DictReader(operator.get("/tasks.csv").getvalue().decode("utf-8-sig").splitlines())
    assert (row["currency"], row["total"], row["atLeast"].lower(), row["estimate"]) == ("USD", "", "true", "0.035")
    assert "+100 ms +200 ms" in text
    assert "Cancel window Call to gpt-4o aborted after 10.2 s. Estimate: ≈ $0.035" in text
    assert "Requested 2026-03-02 10:01:00.000 UTC Ended 2026-03-02 10:01:00.250 UTC" in text


def test_the_estimate_is_never_added_to_the_total_or_its_curve(operator):
    send(*ABORTED, paid("earlier", 1, 5))
    text = text_of(operator.get("/tasks/worker/t"))
    assert "Total spend at least $0.50 1 call aborted Estimate ≈ $0.035 Not in the total" in text
    assert "Reported spend $0.50 Estimate ≈ $0.035 Finished calls 1" in text
    assert "0.535" not in text
    assert re.search(r'class="ramp" d="[^"]* 930H1000"', operator.get("/tasks/worker/t").text)  # 7% of the curve
    charges = text_of(operator.get("/tasks/worker/t?tab=charges"))
    assert re.search(r"Aborted 10.2 s ≈ \$0.035 42,000 / 4,200 bytes gpt-4o .* Finished 4 s reported", charges)


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([], None),
        ([call("c", "failed", 6, 7), ev.status("t", "canceled", at=8)], None),
        ([call("c", "inFlight", 6, 6), call("d", "inFlight", 6, 6)], "2 calls in flight"),
        ([call("c", "aborted", 6, 7, 10)], "1 call aborted"),
        ([call("c", "inFlight", 6, 6), ev.status("t", "working", at=2000)], "1 call whose end is unknown"),
        (
            [call("c", "inFlight", 6, 6), ev.status("t", "working", at=2000), call("c", "aborted", 6, 2001)],
            "1 call aborted",
        ),
        ([call("c", "finished", 6, 7, 10)], "1 call with no usage"),
    ],
)
def test_a_total_says_at_least_and_why(operator, events, reason):
    send(ev.task("t", at=0), paid("a", 1, 5), *events)
    page, listed = text_of(operator.get("/tasks/worker/t")), operator.get("/tasks")
    assert (f"Total spend at least $0.50 {reason}" if reason else "Total spend $0.50") in page
    assert ("at least $0.50" in text_of(listed)) == bool(reason)
    assert (f'title="At least: {reason}"' in listed.text) == bool(reason)
    assert "taskwake-run" not in page


def test_a_canceled_task_whose_calls_nobody_sees_names_the_fix_and_rounds_down(operator):
    send(ev.spend("t", "1.999", at=1), ev.status("t", "canceled", at=2))
    text = text_of(operator.get("/tasks/worker/t"))
    assert "Total spend at least $1.99 Nobody sees its model calls" in text
    assert "taskwake-run" in text


def test_an_estimate_with_no_price_is_in_tokens_and_says_when_it_lacks_the_output(operator):
    send(call("c", "aborted", 1, 2, model="our-own"), ev.status("t", "canceled", at=2))
    text = text_of(operator.get("/tasks/worker/t"))
    assert "Estimate, not reported ≈ 10,000 unpriced tokens" in text
    assert "The estimate lacks the output of 1 call" in text


@pytest.mark.parametrize("most", [2, 3])
def test_the_timeline_says_when_it_leaves_calls_out(operator, monkeypatch, most):
    monkeypatch.setattr(pictures, "MOST_CALLS", most)
    send(*(paid(f"c{n}", n, n + 1) for n in range(3)))
    text = text_of(operator.get("/tasks/worker/t"))
    assert f"Finished calls: {most}" in text
    assert ("model calls before the latest" in text) == (most == 2)


def test_a_running_task_keeps_its_rows_between_two_calls(operator):
    send(paid("a", 1, 2))
    assert "Estimate none Finished calls 1 1 s Calls in flight 0" in re.sub(
        "Call finished after 1 s ", "", text_of(operator.get("/tasks/worker/t"))
    )
    send(ev.status("t", "completed", at=3))
    assert "in flight" not in text_of(operator.get("/tasks/worker/t"))


def test_progress_does_not_drown_the_events(operator):
    send(*ABORTED, *(call("c", "inFlight", 50, 50 + n / 10, n) for n in range(1, 70)))
    page = operator.get("/tasks/worker/t?tab=events")
    assert "call aborted" in text_of(page)
    assert "call in flight" not in text_of(page)
    assert "cancelRequest" in text_of(page)
    every = operator.get(link(page, "Show progress"))
    assert "call in flight" in text_of(operator.get(link(every, "Older")))


def test_the_confirmations_count_calls_in_flight_and_one_follows_them(operator):
    send(call("c", "inFlight", 1, 2, 4_200), call("c", "inFlight", 1, 2, task="u"), ev.task("unseen", at=1))
    Agent.objects.update(url="http://127.0.0.1:9")  # Without one there is no dialog. Nothing is sent.
    assert "1 call in flight. Estimate so far: ≈ $0.035." in text_of(operator.get(about("cancel", "worker", "t")))
    assert "in flight" not in text_of(operator.get(about("cancel", "worker", "unseen")))
    many = text_of(operator.get("/cancel/matching"))
    assert re.search(r"2 calls in flight at .* Estimate so far: ≈ \$0.06, and output that cannot be seen", many)
    for task, expected in {"t": (1, {"USD": "0.035"}), "unseen": (None, {})}.items():
        preview = operator.get("/api/v1/cancels/related", {"agent": "worker", "taskId": task}).json()
        assert (preview["callsInFlight"], preview["inFlightEstimate"]) == expected

    send(paid("c", 1, 3))
    later = operator.get(about("cancel-so-far", "worker", "t"))
    assert "$0.50 No model call is in flight." in text_of(later)
    assert "hx-trigger" in later.text
    send(ev.status("t", "completed", at=4))
    assert "hx-trigger" not in operator.get(about("cancel-so-far", "worker", "t")).text


@pytest.mark.parametrize("url", ["/tasks/worker/t", about("cancel-so-far", "worker", "t"), "/cancel/matching"])
def test_a_call_in_flight_says_when_it_was_last_heard_of(operator, url):
    send(call("c", "inFlight", 1, 2), call("d", "inFlight", 1, 9))
    Agent.objects.update(url="http://127.0.0.1:9")  # Nothing is sent.
    assert "One call in flight was last heard of 2026-03-02 10:00:02" in text_of(operator.get(url))
    send(paid("c", 1, 10))
    assert "The call in flight was last heard of 2026-03-02 10:00:09" in text_of(operator.get(url))
    send(paid("d", 1, 11))
    assert "last heard of" not in text_of(operator.get(url))

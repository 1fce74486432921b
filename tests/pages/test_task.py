import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.links import task_url
from dashboard.views.task import TABS
from tasks.derived.derive import catch_up
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

URL = "/tasks/worker/t"


def test_spend_is_shown_in_its_parts(operator):
    send(
        ev.task("t", at=0),
        ev.spend("t", "4", at=1),
        ev.cancel_request("t", by="billing", reason="Over budget", at=10),
        ev.spend("t", "0.5", since=ev.stamp(5), at=11),
        ev.spend("t", "0.25", at=12),
        ev.status("t", "canceled", at=100),
        ev.spend("t", "0.001", at=101),
    )
    text = text_of(operator.get(URL))
    assert "Window 1 min 30 s Spend in the window at least $0.25, at most $0.75" in text
    assert "Before the request $4.00" in text and "Uncertain $0.50" in text and "After the end $0.001" in text
    assert "The agent said it stopped, and went on" in text and "Make its cancel handler stop the work" in text
    assert "billing Reported; answer not known" in text and "Over budget" in text
    assert "$0.50 Uncertain" in text_of(operator.get(URL + "?tab=charges"))


def test_a_repeated_request_also_shows_what_came_since_the_last(operator):
    send(
        ev.cancel_request("t", at=0),
        ev.spend("t", "1", at=1),
        ev.cancel_request("t", at=10),
        *(ev.spend("t", "1000000000", at=11 + n / 100) for n in range(10)),
        ev.spend("t", "2", since=ev.stamp(5), at=12),
        ev.status("t", "canceled", at=15),
        ev.spend("t", "7", at=16),
    )
    since = "Since the last request: 5 s, spend at least $10,000,000,000.00, at most $10,000,000,002.00"
    assert since in text_of(operator.get(URL))


def test_what_is_not_known_is_said(operator):
    send(ev.status("t", "canceled", at=1), ev.event("gap", {"taskId": "t", "events": 12}, at=2), source="push")
    text = text_of(operator.get(URL))
    assert "the window's start, length and cost are unknown" in text and "Total spend not reported" in text
    assert "12 events were dropped" in text and "Cannot see other clients' cancels" in text
    assert "$0" not in text


def test_a_warning_gives_its_evidence_and_path(operator):
    send(
        ev.chunk("up", "a", name="draft.txt", append=True, at=1),
        ev.consumed("mid", "up", "a", at=2),
        ev.status("mid", "completed", at=3),
        ev.task("t", references=["mid"], at=4),
        ev.status("up", "canceled", at=5),
    )
    direct = text_of(operator.get("/tasks/worker/mid"))
    assert "It may have read a fragment. Declared draft.txt Cut" in direct
    assert "Path worker up worker mid this task" in text_of(operator.get(URL))


@pytest.mark.parametrize("agent", ["worker", "team/a"])
@pytest.mark.parametrize("task_id", ["a/b/", "..", "line\nend\n", "50% ?#&", "<script>alert(1)</script>"])
def test_any_id_has_a_page_and_stays_text(operator, agent, task_id):
    send(ev.task(task_id, text="<img src=x onerror=alert(1)>"), ev.chunk(task_id, task_id), agent=agent)
    url = task_url(agent, task_id)
    for page in ("/", *(f"{url}{'&' if '?' in url else '?'}tab={tab}" for tab in TABS)):
        response = operator.get(page)
        assert "<img src=x" in text_of(response)
        assert b"<img src=x" not in response.content and b"<script>alert" not in response.content


@pytest.mark.parametrize("tab", TABS)
def test_a_long_task_costs_no_more_than_a_short_one(operator, tab):
    queries, sizes = [], []
    for steps in (range(200), range(200, 1500)):
        for make in (lambda n: ev.chunk("t", f"a{n % 150}", append=True, at=n), lambda n: ev.spend("t", "1", at=n)):
            send(*map(make, steps))
        send(*(ev.message("t", f"Step {n}", at=steps[-1]) for n in steps))
        catch_up()
        with CaptureQueriesContext(connection) as captured:
            sizes.append(len(operator.get(f"{URL}?tab={tab}").content))
        queries.append(len(captured))
    assert queries[0] == queries[1] and sizes[1] < 1.5 * sizes[0]


def test_older_rows_are_all_reachable(operator):
    send(*(ev.message("t", f"Step {n}.", at=0) for n in range(70)))
    first = operator.get(URL + "?tab=messages")
    second = text_of(operator.get(link(first, "Older")))
    assert "Step 20." in text_of(first) and "Step 20." not in second and "Step 19." in second

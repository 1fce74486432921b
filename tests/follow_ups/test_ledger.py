import csv
import io

import pytest

from tasks.services.rebuild import rebuild
from tests.access.routes import whole
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send


@pytest.fixture(autouse=True)
def story(desk):
    send(
        ev.effect("u", "flight", key="f", description="=SUM(1)", at=1),
        ev.effect("u", "flight", key="f", noop=True, at=2),
        ev.cancel_request("u", at=3),
        ev.effect("u", "hotel", key="h", at=3),
        ev.status("u", "canceled", at=5),
        ev.effect("u", "email", description="<b>Hello</b>", at=6),
        ev.effect("v", "flight", key="f", at=7),
        ev.effect("v", "refund", compensates="h", at=8),
    )
    send(ev.effect("w", "flight", key="f", at=9), ev.status("w", "canceled", at=10), agent="other")


def listed(desk, *fields, **filters):
    found = desk.client.get("/api/v1/effects", filters).json()["effects"]
    return [tuple(effect[field] for field in fields) for effect in reversed(found)]


def test_each_effect_is_placed_against_the_window_and_its_key(desk):
    assert listed(desk, "kind", "role", "moment", "repeated", "standing", "undoTaskId") == [
        ("flight", "effect", "before", False, "open", None),
        ("flight", "retry", "before", False, None, None),
        ("hotel", "effect", "window", False, "undone", "v"),
        ("email", "effect", "after", False, "open", None),
        ("flight", "effect", None, True, None, None),
        ("refund", "undo", None, False, None, None),
        ("flight", "effect", "unknown", False, "open", None),
    ]


@pytest.mark.parametrize(
    ("filters", "seconds"),
    [
        ({"standing": "open"}, [1, 6, 9]),
        ({"moment": "window"}, [3]),
        ({"flag": "repeated"}, [7]),
        ({"flag": "no_key"}, [6]),
        ({"flag": "retry"}, [2]),
        ({"agent": "worker", "task": "v", "kind": "refund"}, [8]),
        ({"q": "hello"}, [6]),
        ({"since": ev.stamp(3), "until": ev.stamp(7)}, [3, 6]),
    ],
)
def test_filters(desk, filters, seconds):
    assert listed(desk, "time", **filters) == [(ev.stamp(at),) for at in seconds]
    assert desk.client.get("/effects", filters).content.count(b'<tr id="effect-') == len(seconds)


@pytest.mark.parametrize("path", ["/effects", "/api/v1/effects"])
@pytest.mark.parametrize("name", ["flag", "since", "cursor"])
def test_a_bad_filter_is_refused(desk, path, name):
    assert desk.client.get(path, {name: "nonsense"}).status_code == 400


def test_pages_skip_and_repeat_nothing_among_effects_of_one_instant(desk):
    send(*[ev.effect("many", key=str(n), at=20) for n in range(7)])
    keys, url = [], "/api/v1/effects?task=many&limit=3"
    while url:
        page = desk.client.get(url).json()
        keys, url = keys + [effect["key"] for effect in page["effects"]], page["next"]
    assert keys == list("6543210")


def test_agents_text_stays_text(desk):
    page = desk.client.get("/effects?standing=open")
    assert b"&lt;b&gt;Hello" in page.content
    download = desk.client.get(link(page, "<svg.*?</svg>CSV"))
    rows = csv.DictReader(io.StringIO(b"".join(download).decode()))
    assert [row["description"] for row in rows] == ["", "<b>Hello</b>", "'=SUM(1)"]


def test_the_task_page_marks_each(desk):
    text = text_of(desk.client.get("/tasks/worker/u"))
    assert all(words in text for words in ("Side effects 4 2 open", "Suppressed retry", "No key", "Reported by worker"))


def test_a_limited_viewer_sees_only_its_agents(desk):
    desk.sign_in("viewer", ["other"])
    assert listed(desk, "taskId") == [("w",)]
    assert "hotel" not in whole(desk.client.get("/effects"))


def test_twins_are_accepted_one_by_one_and_it_can_be_taken_back(desk):
    send(ev.effect("t", at=1), ev.effect("t", at=1), ev.status("t", "canceled", at=2))
    accept = desk.client.get(link(desk.client.get("/tasks/worker/t"), "Accept<"))
    reference = accept.wsgi_request.GET["subject"]
    assert desk.open("/decide", "t", kind="effect", subject=reference)(value="accepted").status_code == 302
    rebuild()
    assert listed(desk, "standing", "reason", task="t") == [("accepted", "Called off"), ("open", None)]
    desk.open("/decide", "t", kind="effect", subject=reference)(value="none")
    assert listed(desk, "standing", task="t") == [("open",), ("open",)]


def test_accepting_all_takes_only_what_was_seen(desk):
    submit = desk.open("/effects/accept", "u")
    send(ev.effect("u", "car", key="c", at=11))
    assert "changed since you looked" in desk.refusal(submit())
    submit = desk.open("/effects/accept", "u")
    assert submit().status_code == 302
    assert "effect_uncompensated" not in [check.name for check in desk.view("u").checks]
    assert "No effect of this task is open" in desk.refusal(submit())

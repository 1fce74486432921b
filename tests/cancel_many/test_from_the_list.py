import pytest

from tasks.models.access import AuditEntry
from tasks.models.bulk import BulkCancel
from tasks.rules.access import Principal
from tasks.rules.refusals import Refused
from tasks.services import cancels
from tests.cancel_many.forms import opened, pk, requested
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send


@pytest.fixture(autouse=True)
def tasks(db):
    send(
        *(ev.task(name, type="crawl") for name in "ab"),
        ev.task("c", type="crawl", agent="helper"),
        ev.task("over", "completed", type="crawl"),
        ev.task("other", type="report"),
        ev.delegated("a", "other"),
    )


def test_a_whole_filter_is_fixed_when_it_is_shown(operator):
    url = link(operator.get("/tasks?type=crawl"), "Cancel all 3")
    assert "All that matched type “crawl”" in text_of(operator.get(url))
    confirm = opened(operator, url)
    send(ev.task("late", type="crawl"), ev.status("b", "completed"))
    page = confirm().url
    assert requested() == ["a", "c"]
    assert "Waiting 2 Ended first 1" in text_of(operator.get(page))
    assert confirm(all=["delegate"]).url == page and requested() == ["a", "c"]


def test_a_selection_leaves_out_what_has_ended_and_offers_its_delegates(operator):
    url = f"/cancel/selected?pick={pk('a')}&pick={pk('over')}"
    assert "Request a cancel of 1 task?" in text_of(operator.get(url))
    opened(operator, url)("other")
    assert requested() == ["a", "other"]


@pytest.mark.parametrize("url", ["/cancel/matching", "/cancel/selected?pick={a}&pick={b}&pick={c}&pick={other}"])
def test_the_scope_holds(sign_in, url):
    opened(sign_in(scope=["helper"]), url.format(**{name: pk(name) for name in ("a", "b", "c", "other")}))()
    assert requested() == ["c"]


def test_a_scope_that_shrank_meanwhile_requests_nothing(operator):
    with pytest.raises(Refused, match="no longer within your access"):
        limited = Principal("operator", "operator", frozenset({"helper"}))
        cancels.request_bulk_cancel(limited, {pk("a"): "selected", pk("c"): "selected"}, "Runaway", "key", "")
    assert requested() == [] and not BulkCancel.objects.exists() and not AuditEntry.objects.exists()


def test_a_form_holds_only_for_the_person_who_saw_it(sign_in):
    confirm = opened(sign_in(), "/cancel/matching")
    sign_in(name="second")
    assert confirm().status_code == 400 and requested() == []


def test_nothing_is_requested_unseen(operator):
    assert operator.post("/cancel/matching", {"reason": "Runaway"}).status_code == 400
    assert requested() == []


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("/cancel/matching?typ=crawl", 400, "typ: there is no such filter"),
        ("/cancel/matching?state=busy", 400, "is not one of"),
        ("/cancel/matching?state=completed", 409, "None of these tasks is still running."),
        ("/cancel/selected", 400, "Tick the tasks"),
        ("/cancel/selected?pick=x", 400, "Tick the tasks"),
    ],
)
def test_a_set_that_cannot_be_canceled_says_why(operator, url, status, cause):
    answer = operator.get(url)
    assert answer.status_code == status and cause in answer.content.decode()


def test_too_many_are_refused_and_not_cut_short(operator, monkeypatch):
    monkeypatch.setattr(cancels, "MOST_TARGETS", 3)
    assert b"At most 3 cancels" in operator.get("/cancel/matching").content


def test_an_interrupted_request_says_so_and_the_same_form_finishes_it(operator, monkeypatch):
    confirm = opened(operator, "/cancel/matching?type=crawl")
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(cancels, "store_requests", lambda *_: 1 / 0)
        confirm()
    assert "Not requested 3" in text_of(operator.get(f"/cancels/{BulkCancel.objects.get().pk}"))
    confirm()
    assert requested() == ["a", "b", "c"]


def test_a_viewer_is_offered_no_cancel(sign_in):
    assert b"/cancel/" not in sign_in("viewer").get("/tasks").content

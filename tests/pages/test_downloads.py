"""Every list is given whole, as CSV and as JSON, and the two agree."""

import csv
import io
import json

import pytest

from tasks.alerts import incidents
from tasks.derived.derive import catch_up
from tasks.rules.access import COMMAND_LINE
from tasks.services import findings, people, policies
from tests.pages.reading import link
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db

PAGES = ("review", "alerts", "findings", "agents", "policies", "people", "audit", "spend")
FORMULA = "=1+1"


@pytest.fixture
def admin(client):
    send(ev.task("up", type=FORMULA), ev.chunk("up", "a"), ev.task("other", type="kept"))
    send(*(ev.task(f"down-{number}", type="kept", references=["up"]) for number in range(205)))
    send(ev.cancel_request("up"), ev.status("up", "canceled"))
    catch_up()
    incidents.scan()
    policies.set_policy(COMMAND_LINE, "kept", "keep", "Useful")
    findings.record(COMMAND_LINE, "worker", "up", FORMULA, "It broke", "Cancel it")
    client.force_login(people.add("admin", "admin").user)
    return client


def table(response):
    return list(csv.DictReader(io.StringIO(b"".join(response).decode())))


def documents(response):
    [listed] = json.loads(b"".join(response)).values()
    return listed


def test_each_list_offers_both_forms_with_the_same_rows(admin):
    for name in PAGES:
        page = admin.get(f"/{name}")
        as_csv, as_json = (link(page, f"<svg[^>]*><use[^>]*></svg>{form}") for form in ("CSV", "JSON"))
        rows, listed = table(admin.get(as_csv)), documents(admin.get(as_json))
        assert len(rows) == len(listed) - (name == "audit") > 0, name  # An export of the log is itself logged.
        assert name == "findings" or list(rows[0]) == list(listed[0])


def test_the_review_queue_is_whole_and_has_each_item_once(admin):
    check, *warnings = documents(admin.get("/review.json"))
    assert (check["kind"], check["taskId"], check["name"]) == ("check", "up", "no_policy")
    assert sorted(warning["taskId"] for warning in warnings) == sorted(f"down-{number}" for number in range(205))
    assert {(warning["sourceTaskId"], warning["name"]) for warning in warnings} == {("up", "likely")}


def test_a_formula_stays_text_in_csv_and_exact_in_json(admin):
    assert [(row["type"], row["policy"]) for row in table(admin.get("/policies.csv"))] == [
        ("kept", "keep"),
        ("'=1+1", ""),
    ]
    assert documents(admin.get("/policies.json"))[1]["type"] == FORMULA
    assert table(admin.get("/findings.csv"))[0]["title"] == "'=1+1"


def test_a_bad_filter_is_named(operator):
    response = operator.get("/scorecard.csv?range=soon")
    assert response.status_code == 400 and b"is not one of 24h" in response.content

"""A task's page and its dialogs say each thing once, and nothing that is not known."""

import pytest

from tasks.derived.derive import catch_up
from tasks.queries.decisions import question
from tasks.queries.tasks import get_task
from tasks.rules.access import COMMAND_LINE
from tasks.services import decisions, policies
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def canceled(db):
    send(ev.task("t", type="job", at=0), ev.chunk("t", "a", last=True, at=1), ev.status("t", "canceled", at=2))
    catch_up()


def test_a_missing_policy_and_a_settled_task_are_each_said_once(operator):
    assert text_of(operator.get("/tasks/worker/t")).lower().count("no policy") == 1
    policies.set_policy(COMMAND_LINE, "job", "bill", "")
    catch_up()
    assert text_of(operator.get("/tasks/worker/t")).count("Settled") == 1


def test_nothing_is_billable_as_zero_when_no_spend_was_reported(operator):
    policies.set_policy(COMMAND_LINE, "job", "bill", "")
    catch_up()
    text = text_of(operator.get("/tasks/worker/t"))
    assert "Billable not known: no spend was reported" in text and "$0" not in text


def test_the_use_of_discarded_output_is_said_once(operator):
    send(ev.consumed("reader", "t", "a", at=3))
    policies.set_policy(COMMAND_LINE, "job", "discard", "")
    catch_up()
    warnings = text_of(operator.get("/tasks/worker/reader")).partition("Timeline")[0]
    assert warnings.count("Used discarded output") == 1


@pytest.mark.parametrize("url", ["/tasks/worker/t", "/lineage?agent=worker&task=t"])
def test_an_acknowledged_check_says_so_once(operator, url):
    send(ev.spend("t", "1", at=60))
    catch_up()
    view, about = get_task("worker", "t", None), ("acknowledge", "active_after_cancel")
    answer = decisions.Answer(view.pk, *about, question(view, *about).seen, "acknowledged")
    decisions.decide_many(COMMAND_LINE, [answer], "Known")
    assert text_of(operator.get(url)).lower().count("acknowledged") == 1


def test_a_dialog_about_an_ended_task_gives_its_spend_with_no_time(operator):
    assert "worker t Spend not reported" in text_of(operator.get("/findings/new?agent=worker&task=t"))

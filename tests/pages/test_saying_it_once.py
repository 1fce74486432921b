"""A task's page and its dialogs say each thing once, and nothing that is not known."""

import pytest

from tasks.store.accounts import access
from tasks.store.deriving.derive import catch_up
from tasks.store.settling import policies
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
    policies.set_policy(access.COMMAND_LINE, "job", "bill", "")
    catch_up()
    assert text_of(operator.get("/tasks/worker/t")).count("Settled") == 1


def test_nothing_is_billable_as_zero_when_no_spend_was_reported(operator):
    policies.set_policy(access.COMMAND_LINE, "job", "bill", "")
    catch_up()
    text = text_of(operator.get("/tasks/worker/t"))
    assert "Billable not known: no spend was reported" in text and "$0" not in text


def test_a_dialog_about_an_ended_task_gives_its_spend_with_no_time(operator):
    assert "worker t Spend not reported" in text_of(operator.get("/findings/new?agent=worker&task=t"))

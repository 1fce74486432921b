"""A policy's dialog promises the amount that the decision then gives."""

import pytest

from tasks.services import people
from tests.pages.reading import text_of
from tests.support.recording import task


@pytest.fixture
def operator(client, db):
    client.force_login(people.add("olga", "operator", None).user)
    return client


def choices(client, kind, subject=""):
    return text_of(client.get(f"/decide?agent=worker&task=u&kind={kind}&subject={subject}"))


@pytest.mark.parametrize(
    ("artifact", "promise", "billable"), [("one", "still $3.00.", "3"), ("two", "$1.00 instead of $3.00.", "1")]
)
def test_discarding_one_artifact(story, decide, operator, artifact, promise, billable):
    decide("u", "task-policy", "bill")
    text = choices(operator, "artifact-policy", artifact)
    assert text.partition("Discard.")[2].partition("Billable: ")[2].startswith(promise)
    assert "Nothing is" not in text
    decide("u", "artifact-policy", "discard", artifact)
    assert task("u")["spend"][0]["billable"] == billable


def test_a_tasks_policy_admits_its_exceptions(story, decide, operator):
    decide("u", "task-policy", "keep")
    decide("u", "artifact-policy", "bill", "one")
    assert "That is overruled for 1 artifact." in text_of(operator.get("/tasks/worker/u"))
    assert "are excepted. Billable: still $1.00." in choices(operator, "task-policy")

"""Ask before use."""

import pytest

from tasks.store.accounts.access import create_token
from tests.support import events as ev
from tests.support.recording import send


@pytest.fixture
def ask(client, story):
    token = create_token("asker", "ask", None)

    def ask(task_id, **more):
        query = {"agent": "worker", "taskId": task_id, **more}
        answer = client.get("/api/v1/safety", query, headers={"Authorization": f"Bearer {token}"}).json()
        return answer["safe"], [reason["code"] for reason in answer["reasons"]]

    return ask


def test_the_output_of_a_canceled_task(ask, decide):
    assert ask("u", artifactId="one") == (None, ["no_policy"])
    decide("u", "task-policy", "keep")
    assert (ask("u", artifactId="one"), ask("u")) == ((True, []), (False, ["cut"]))
    decide("u", "artifact-policy", "discard", "one")
    decide("u", "artifact-safe", "safe", "three")
    assert (ask("u", artifactId="one"), ask("u", artifactId="three")) == ((False, ["discarded"]), (True, []))


def test_a_dependent_is_unsafe_until_reviewed(ask, decide):
    assert ask("a") == (False, ["warned"])
    decide("a", "review", "safe")
    assert ask("a") == (True, [])


def test_what_is_not_known_is_not_safe(ask):
    send(ev.task("running"), ev.task("stopping"), ev.cancel_request("stopping"))
    assert ask("nobody") == (None, ["unknown_task"])
    assert ask("running") == (None, ["not_ended"])
    assert ask("stopping") == (False, ["cancel_pending"])
    assert ask("u", artifactId="four") == (None, ["unknown_artifact"])

import pytest

from tasks.queries import cancels
from tasks.services.credentials import Bearer
from tests.agents.steps import cancel, folded, make_known, pk_of, register, request_cancel, result_of, until_state
from tests.peers.peer import start
from tests.support import events as ev
from tests.support import recording
from tests.support.scratch import free_port
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.usefixtures("jobs"), pytest.mark.slow]


def running(peer, mode, **settings):
    register(peer.url, **settings)
    make_known(task_id := peer.send(mode=mode, hold=7))
    return task_id


@pytest.mark.parametrize("mode", ["immediate", "window"])
def test_the_agent_gets_one_request_with_its_reason_and_id(peer, mode):
    attempt = cancel(task_id := running(peer, mode))
    assert (attempt.result, attempt.delivered, attempt.by) == ("accepted", True, "operator")
    assert attempt.requested_at <= attempt.sent_at <= attempt.answered_at
    assert until_state(task_id, "canceled")["cancel"]["outcome"] == "honored"
    [call] = peer.calls("cancel", task_id)
    assert call["metadata"] == {"reason": "wrong language", "taskwake": {"requestId": attempt.request_id}}


def test_a_task_that_finishes_first_is_not_called_canceled(peer):
    attempt = cancel(task_id := running(peer, "finish"))
    assert attempt.result == ("accepted" if peer.kind == "py1" else "refused")
    assert until_state(task_id, "completed")["cancel"]["outcome"] == "not_honored"


def test_a_refusal_is_followed_to_what_really_happens(peer):
    attempt = cancel(task_id := running(peer, "refuse"))
    assert attempt.result == "refused"
    assert "-32002" in attempt.detail
    peer.release(task_id)
    ended = until_state(task_id, "failed" if peer.kind == "py1" else "completed")
    assert ended["cancel"]["outcome"] == "not_honored"


def test_a_task_that_another_client_canceled_unseen_ends_canceled(peer):
    peer.cancel(task_id := running(peer, "immediate"))
    assert cancel(task_id).result == ("accepted" if peer.kind == "js1" else "refused")
    until_state(task_id, "canceled")


def test_a_silent_cancel_is_timed_after_its_request(py1):
    task_id = running(py1, "ignore")
    recording.send({"task": py1.task(task_id)}, source="poll")
    cancel(task_id)
    window = until_state(task_id, "canceled")["cancel"]
    assert window["outcome"] == "honored"
    assert window["seconds"] > 0


@pytest.mark.parametrize(("mode", "result", "delivered"), [("stall", "no_answer", None), ("ignore", "refused", True)])
def test_a_cancel_that_comes_to_nothing_stays_pending(py03, mode, result, delivered):
    attempt = cancel(task_id := running(py03, mode, cancel_limit=1 if mode == "stall" else 60))
    assert result_of(attempt, result).delivered is delivered
    wait_for(lambda: len(py03.calls("get", task_id)) >= 2)
    assert (folded(task_id).state, folded(task_id).outcome) == ("working", "pending")
    assert len(py03.calls("cancel", task_id)) == 1


def test_a_cancel_that_outlasts_our_patience_is_settled_by_asking(py1):
    task_id = running(py1, "stall", cancel_limit=1)
    result_of(cancel(task_id), "no_answer")
    wait_for(lambda: py1.calls("cancel", task_id))
    py1.release(task_id)
    until_state(task_id, "canceled")


def test_not_found_may_mean_not_visible(peer):
    register(peer.url)
    make_known("elsewhere")
    attempt = cancel("elsewhere")
    assert attempt.result == "not_found"
    assert "does not show it to the dashboard's credentials" in attempt.detail
    assert folded("elsewhere").outcome == "pending"


def test_another_clients_request_is_polled_to_its_end_and_not_repeated(peer):
    task_id = running(peer, "immediate")
    recording.send(ev.cancel_request(task_id, by="planner"), source="client")
    wait_for(lambda: peer.calls("get", task_id))
    peer.cancel(task_id)
    until_state(task_id, "canceled")
    assert len(peer.calls("cancel", task_id)) == 1


def test_a_request_waits_for_an_agent_that_is_down():
    register(f"http://127.0.0.1:{(port := free_port())}")
    make_known("t")
    attempt = cancel("t")
    wait_for(lambda: result_of(attempt).delivered is False, "the pause between two tries")
    assert attempt.label == "Unreachable, trying again"
    assert "connection refused" in attempt.detail
    assert request_cancel("t", "now").pk == attempt.pk  # Before the agent is up, or a retry could close it first.
    with start("js1", port=port):
        assert result_of(attempt, "not_found").tries > 1


def test_wrong_credentials_are_named_and_a_new_attempt_can_follow():
    with start("js1", token="right-token") as peer:
        attempt = cancel(task_id := running(peer, "immediate", secret=Bearer("wrong-token")))
        assert (attempt.result, attempt.detail) == (
            "refused",
            "The agent turned down the dashboard's credentials (HTTP 401).",
        )
        register(peer.url, Bearer("right-token"))
        cancel(task_id)
        until_state(task_id, "canceled")
        assert [each.result for each in cancels.attempts(pk_of(task_id))] == ["refused", "accepted"]

import pytest

from tasks.agents.follower import poll_interval
from tasks.queries import tracking as tracking_queries
from tasks.services import tracking
from tasks.services.rebuild import rebuild
from tests.agents.scripted import error, task
from tests.agents.steps import OPERATOR, cancel, folded, make_known, pk_of, register, until_state
from tests.support import events as ev
from tests.support import recording
from tests.support.waiting import wait_for


@pytest.fixture
def pk(transactional_db, scripted):
    register(scripted.url)
    make_known("t")
    scripted.answers["CancelTask"] = scripted.answers["GetTask"]
    return pk_of("t")


def wanted():
    by_agent = tracking_queries.to_poll(tracking_queries.callable_agents())
    return [task_id for tasks in by_agent.values() for task_id in tasks]


def test_a_task_is_asked_about_only_for_a_reason(pk):
    assert wanted() == []
    recording.send(ev.cancel_request("t"))
    assert wanted() == ["t"]


def test_stopping_is_a_decision_and_leaves_the_task_as_it_was(pk):
    recording.send(ev.cancel_request("t"))
    tracking.stop_tracking(OPERATOR, "worker", "t", "the agent is gone")
    tracking.stop_tracking(OPERATOR, "worker", "t", "a second click")
    rebuild()
    [(_, decision)] = folded("t").decisions
    assert (decision.kind, decision.value, decision.reason) == ("tracking", "stopped", "the agent is gone")
    assert (folded("t").state, folded("t").outcome, tracking_queries.status(pk).stopped) == ("working", "pending", True)
    assert wanted() == []


def test_a_new_request_tracks_it_again(pk, scripted, jobs):
    tracking.stop_tracking(OPERATOR, "worker", "t", "gone")
    cancel("t")
    assert not tracking_queries.status(pk).stopped
    scripted.answers["GetTask"] = lambda _: task("t", "CANCELED")
    until_state("t", "canceled")


def test_asking_now_tells_how_it_went_even_when_stopped(pk, scripted, jobs):
    tracking.stop_tracking(OPERATOR, "worker", "t", "gone")
    scripted.answers["GetTask"] = lambda _: error(-32001)
    tracking.ask_now(OPERATOR, "worker", "t")
    wait_for(lambda: not tracking_queries.status(pk).asking)
    assert "does not know this task" in tracking_queries.status(pk).problem

    scripted.answers["GetTask"] = lambda _: task("t", "FAILED")
    tracking.ask_now(OPERATOR, "worker", "t")
    until_state("t", "failed")
    wait_for(lambda: not tracking_queries.status(pk).asking)


def test_an_ended_task_can_be_asked_about_too(pk, scripted, jobs):
    recording.send(ev.status("t", "canceled"))
    scripted.answers["GetTask"] = lambda _: task("t", "COMPLETED")
    tracking.ask_now(OPERATOR, "worker", "t")
    wait_for(lambda: "conflicting_end" in recording.task("t")["checks"] and not tracking_queries.status(pk).asking)


def test_a_stream_that_closed_on_another_client_is_followed_by_a_question(pk, scripted, jobs):
    scripted.answers["GetTask"] = lambda _: task("t", "CANCELED")
    recording.send(ev.stream_closed("t"), source="client")
    until_state("t", "canceled")


def test_polling_backs_off_with_age_crowd_and_size():
    def pause(**changes):
        return poll_interval(
            **{"quiet_for": 0, "live": False, "pending_for": None, "followers": 1, "size": 0} | changes
        )

    assert [pause(pending_for=age, quiet_for=age) for age in (0, 60, 86_400)] == [0.5, 6, 30]
    assert [pause(live=True, quiet_for=age) for age in (0, 86_400)] == [5, 60]
    assert (pause(), pause(followers=1_000), pause(size=2_000_000)) == (1, 40, 20)

"""Agents of each SDK, which tell the dashboard nothing by themselves."""

from tasks.models.outbox import Attempt
from tasks.rules.follow_ups import RESUME, stage
from tests.agents.conftest import new_jobs  # noqa: F401
from tests.agents.steps import register, result_of
from tests.peers.fixtures import js1, peer, py03, py1  # noqa: F401
from tests.support import events as ev
from tests.support.recording import levels, send
from tests.support.waiting import wait_for


def test_a_resume_is_recorded_as_one_and_followed_to_its_end(desk, peer, new_jobs):  # noqa: F811
    register(peer.url)
    send(ev.task("u", text="hold=2"), ev.chunk("u", "one", last=True), ev.chunk("u", "two"), ev.status("u", "canceled"))
    desk.do("/resume", "u")
    new_jobs()
    started = result_of(Attempt.objects.get(), "accepted").started.a2a_id
    assert (levels(started), peer.task(started)["contextId"]) == ({"u": "resumed"}, "c1")
    peer.release(started)
    wait_for(lambda: stage(desk.view("u").task.decided(RESUME)[""]) == "completed")

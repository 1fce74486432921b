"""Real agents take an undo or a resume, and a proxy answers with an error. The work must be done once."""

from uuid import uuid4

import pytest

from tasks.derived import derive
from tasks.models.effects import LedgerRow
from tasks.models.outbox import Attempt
from tasks.rules.access import COMMAND_LINE
from tasks.services import compensations
from tests.agents.conftest import new_jobs  # noqa: F401
from tests.agents.steps import register, result_of
from tests.follow_ups.proxy import FailingProxy
from tests.pages.reading import text_of
from tests.peers.fixtures import js1, peer, py03, py1  # noqa: F401
from tests.support import events as ev
from tests.support.recording import send
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("tasks.agents.sending.SETTLE", 0)


def ask(desk, what, url):
    register(url)
    old = str(uuid4())  # A message's id comes from its task's, and the agents outlive a test.
    send(ev.task(old, text="go"), ev.effect(old, "charge", key="k"), ev.status(old, "canceled"))
    compensations.set_action(COMMAND_LINE, "charge", "", "worker", "refund")
    derive.catch_up()
    if what == "Resume":
        return desk.do("/resume", old)
    return desk.do("/effects/undo", old, effect=LedgerRow.objects.get().reference)


def page(desk):
    return text_of(desk.client.get(f"/tasks/worker/{Attempt.objects.get().task.a2a_id}"))


@pytest.mark.parametrize(("what", "status"), [("Undo", 503), ("Undo", 500), ("Resume", 524)])
def test_the_agent_gets_it_once(desk, peer, new_jobs, what, status):  # noqa: F811
    before = len(peer.calls("send"))
    with FailingProxy(peer.url, status) as proxy:
        ask(desk, what, proxy.url)
        jobs = new_jobs()
        # A2A 0.3 has no list of tasks, so what became of the message cannot be known.
        shown = f"{what} not confirmed" if peer.kind == "py03" else "Undone" if what == "Undo" else "Resume completed"
        wait_for(lambda: shown in page(desk), shown)
        jobs.stop()
    assert (len(peer.calls("send")) - before, Attempt.objects.get().open) == (1, False)


def test_one_that_the_proxy_dropped_waits_for_a_person(desk, js1, new_jobs):  # noqa: F811
    before = len(js1.calls("send"))
    with FailingProxy(js1.url, 503, dropped=1) as proxy:
        ask(desk, "Resume", proxy.url)
        jobs = new_jobs()
        wait_for(lambda: "Resume not confirmed" in page(desk))
        assert len(js1.calls("send")) == before
        desk.do("/resume", Attempt.objects.get().task.a2a_id)
        assert result_of(Attempt.objects.get(), "accepted").started
        jobs.stop()
    assert len(js1.calls("send")) - before == 1

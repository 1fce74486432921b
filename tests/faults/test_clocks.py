"""An agent's clock is five minutes off. The cancel is timed by ours, and the money must fall on its right side."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.agents.scripted import task
from tests.faults.books import stored
from tests.faults.steps import note, request_cancel, until
from tests.support import events as ev


@pytest.mark.parametrize("skew", [-300, 300])
def test_a_reporter(server, skew):
    agent, began = f"reporter{skew}", datetime.now(UTC)

    def report(*events):
        wrong = ev.stamp(datetime.now(UTC) + timedelta(seconds=skew))
        batch = [{"agent": agent, "time": wrong} | event for event in events]
        socket.send(json.dumps({"batch": 1, "sentAt": wrong, "events": batch}))
        return json.loads(socket.recv(60))["accepted"]

    with server.socket() as socket:
        assert report(ev.task("t", id="1"), ev.spend("t", "4.50", id="2")) == 2
        server.send(ev.cancel_request("t"), agent=agent)
        for _ in range(50):  # The offset is only as good as the quickest batch.
            report()
        assert report(ev.spend("t", "0.35", id="3")) == 1
        assert report(ev.status("t", "canceled", id="4")) == 1
        assert report(ev.spend("t", "4.50", id="2"), ev.spend("t", "0.35", id="3")) == 0
    ended = server.task(agent, "t")
    assert [ended["spend"][0][part] for part in ("total", "before", "window", "after")] == ["4.85", "4.5", "0.35", "0"]
    assert 0 < ended["cancel"]["seconds"] < (datetime.now(UTC) - began).total_seconds()
    note(stored=stored(server, agent), window=ended["cancel"]["seconds"])


@pytest.mark.parametrize("skew", [-300, 300])
def test_an_agent_that_is_asked(server, scripted, skew):
    def answer(state):
        wrong = ev.stamp(datetime.now(UTC) + timedelta(seconds=skew))
        return task("t", status={"state": f"TASK_STATE_{state}", "timestamp": wrong})

    agent, began = f"asked{skew}", datetime.now(UTC)
    scripted.answers |= {"CancelTask": lambda _: answer("WORKING"), "GetTask": lambda _: answer("WORKING")}
    server.add_agent(agent, "--url", scripted.url)
    server.send(ev.task("t"), ev.spend("t", "4.50"), agent=agent)
    request_cancel(server, agent, "t")
    server.send(ev.spend("t", "0.35"), agent=agent)
    scripted.answers["GetTask"] = lambda _: answer("CANCELED")
    ended = until(server, agent, "t", "canceled")
    assert [ended["spend"][0][part] for part in ("total", "before", "window", "after")] == ["4.85", "4.5", "0.35", "0"]
    assert ended["cancel"]["outcome"] == "honored"
    assert 0 < ended["cancel"]["seconds"] < (datetime.now(UTC) - began).total_seconds()
    note(stored=stored(server, agent), window=ended["cancel"]["seconds"])

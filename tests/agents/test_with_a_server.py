"""The same work, by real `serve` processes, commands and the API."""

import hashlib

from tests.agents.steps import AFTER_A_WINDOW, artifacts
from tests.peers.peer import start
from tests.support import events as ev
from tests.support.waiting import wait_for


def until(server, agent, task_id, state):
    return wait_for(lambda: (task := server.task(agent, task_id)) and task["state"] == state and task, state)


def request_cancel(server, agent, task_id):
    answer = server.post("/api/v1/cancels", json={"agent": agent, "taskId": task_id, "reason": "wrong language"})
    assert answer.status_code == 202, answer.text


def test_pushes_are_received_and_the_task_canceled(server, peer):
    push = f"{server.url}/api/v1/events", server.add_agent(peer.kind, "--url", peer.url)
    finished, task_id = peer.send(push=push), peer.send(push=push, mode="window", hold=7, tick=0.05)
    done = until(server, peer.kind, finished, "completed")
    wait_for(lambda: len(server.task(peer.kind, finished)["artifacts"]) == 5)
    assert done["cancel"] is None
    until(server, peer.kind, task_id, "working")
    request_cancel(server, peer.kind, task_id)
    ended = until(server, peer.kind, task_id, "canceled")
    assert ended["cancel"]["outcome"] == "honored"
    assert sorted(artifacts(ended)) == sorted(AFTER_A_WINDOW)
    if peer.kind == "py1":  # The others repeat chunks in a cancel's window, and nothing tells the copies apart.
        assert artifacts(ended) == AFTER_A_WINDOW


def test_a_silent_cancel_sends_no_push_and_still_ends_right(server, py1):
    push = f"{server.url}/api/v1/events", server.add_agent("silent", "--url", py1.url)
    task_id = py1.send(push=push, mode="ignore", hold=7)
    wait_for(lambda: len((server.task("silent", task_id) or {}).get("artifacts", ())) == 3)
    request_cancel(server, "silent", task_id)
    ended = until(server, "silent", task_id, "canceled")
    assert ended["cancel"]["seconds"] > 0
    assert artifacts(ended) == {"a1": ("whole", 15), "a2": ("whole", 15), "a3": ("cut", 5)}


def test_a_cancel_survives_a_kill_between_sending_and_recording(install, scripted):
    server, answer = install().start(), scripted.answers["CancelTask"]
    scripted.answers["CancelTask"] = scripted.hang
    server.add_agent("worker", "--url", scripted.url)
    server.send(ev.status("t", "working"), ev.spend("t", "0.20"))
    request_cancel(server, "worker", "t")
    wait_for(lambda: scripted.asked("CancelTask"))
    before = server.task("worker", "t")
    server.kill()
    scripted.answers["CancelTask"] = answer
    after = until(server.start(), "worker", "t", "canceled")
    assert (after["cancel"]["requestedAt"], after["spend"]) == (before["cancel"]["requestedAt"], before["spend"])
    first, second = scripted.asked("CancelTask")
    assert first.params == second.params


def test_a_watch_has_one_owner_and_another_takes_over(install):
    with start("py1", token="agents-own-token") as peer:
        first = install().start()
        first.add_agent("worker", "--url", peer.url, "--watch", "--bearer-env", "KEY", env={"KEY": "agents-own-token"})
        task_id = peer.send(hold=4)
        wait_for(lambda: peer.calls("subscribe", task_id))
        second = install(beside=first).start()
        until(second, "worker", later := peer.send(hold=4), "working")
        assert len(peer.calls("subscribe", task_id)) == 1

        first.kill()
        peer.release(later)
        wait_for(lambda: len(peer.calls("subscribe", task_id)) > 1)
        peer.release(task_id)
        expected = [hashlib.sha256(f"a{n}c1;a{n}c2;a{n}c3;".encode()).hexdigest() for n in range(1, 6)]
        for each in (task_id, later):
            until(second, "worker", each, "completed")
            wait_for(lambda each=each: [a["sha256"] for a in second.task("worker", each)["artifacts"]] == expected)
        assert "agents-own-token" not in first.log + second.log

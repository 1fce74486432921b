import pytest

from tests.peers import peer as peers
from tests.support import events as ev
from tests.support.scratch import free_port
from tests.support.waiting import wait_for


def cancel(server, agent, task, **more):
    return server.post("/api/v1/cancels", token=server.token("operator"), json={"agent": agent, "taskId": task, **more})


def test_a_cancel_reaches_a_real_agent_and_is_on_record(server):
    with peers.start("py1") as peer:
        server.add_agent("real", "--url", peer.url)
        task = peer.send(hold=2)
        server.send(ev.task(task), agent="real")
        stored = cancel(server, "real", task, reason="Wrong language")
        assert (stored.status_code, stored.json()["result"], stored.json()["repeat"]) == (202, None, False)
        wait_for(lambda: server.task("real", task)["state"] == "canceled")
        asked = {"agent": "real", "taskId": task}
        [attempt] = wait_for(
            lambda: [each for each in server.get("/api/v1/cancels", params=asked).json()["cancels"] if not each["open"]]
        )
    assert (attempt["result"], attempt["reason"]) == ("accepted", "Wrong language")
    assert attempt["by"].startswith("test-operator")
    assert "Wrong language" in server.get("/audit.csv?action=cancel.request").text
    assert cancel(server, "real", task).status_code == 409


def test_asking_twice_stores_one_request(server):
    server.add_agent("away", "--url", f"http://127.0.0.1:{free_port()}")
    server.send(ev.task("t1"), agent="away")
    first, second = (cancel(server, "away", "t1", reason="nul \0").json() for _ in range(2))
    assert (second["requestId"], second["repeat"]) == (first["requestId"], True)


def test_what_cannot_be_canceled_says_why(server):
    server.send(ev.task("running"), ev.task("done", "completed"), agent="no-url")
    answers = [cancel(server, "no-url", task) for task in ("running", "done", "unknown")]
    assert [answer.status_code for answer in answers] == [422, 409, 404]
    assert "URL" in answers[0].json()["error"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"agent": "a"}', "taskId: Field required"),
        ('{"agent": "a", "taskId": 7}', "taskId: Input should be a valid string"),
        ('{"agent": "a", "taskId": "t", "reason": "%s"}' % ("x" * 2001), "reason: String should have at most 2000"),
        ("{", "body: it is not JSON"),
        ("[" * 100_000, "body: the JSON is nested too deeply"),
        ("", "body: Field required"),
    ],
    ids=range(6),
)
def test_a_bad_body_names_its_cause(server, body, cause):
    response = server.post("/api/v1/cancels", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["error"][: len(cause)]) == (400, cause)

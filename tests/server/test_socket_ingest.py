"""WS /ws/v1/events."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support import events as ev

LIMIT = 2_000_000


@pytest.fixture(scope="module")
def server(module_install):
    return module_install(TASKWAKE_LIMIT_BYTES=LIMIT).start()


@pytest.fixture(scope="module")
def token(server):
    return server.add_agent("translator")


def ask(socket, batch):
    socket.send(json.dumps(batch))
    return json.loads(socket.recv(60))


def test_batches_in_flight_are_answered_in_order(server, token):
    with server.socket(token, max_queue=None) as socket:
        for number in range(300):
            events = "unreadable" if number % 7 == 3 else [ev.spend("ordered", "1", id=str(number))]
            socket.send(json.dumps({"batch": number, "events": events}))
        answers = [json.loads(socket.recv(60)) for _ in range(300)]
    assert [answer["batch"] for answer in answers] == list(range(300))
    assert answers[2] == {"batch": 2, "accepted": 1, "duplicates": 0, "rejected": []}
    assert answers[3] == {"batch": 3, "error": "events: must be a list"}
    assert server.task("translator", "ordered")["spend"][0]["total"] == "257"


def test_a_socket_outlives_a_message_that_is_not_json(server, token):
    with server.socket(token) as socket:
        for message in ("", "nonsense", b"\xff"):
            socket.send(message)
            assert json.loads(socket.recv(60)).keys() == {"batch", "error"}
        socket.send(json.dumps({"batch": 1, "events": [ev.task("binary")]}).encode())
        assert json.loads(socket.recv(60))["accepted"] == 1


def test_a_token_writes_only_for_its_agent(server, token):
    with server.socket(token) as socket:
        answer = ask(socket, {"batch": 1, "events": [ev.task("mine"), ev.task("theirs", agent="other")]})
    assert answer["accepted"] == 1 and [each["index"] for each in answer["rejected"]] == [1]
    assert server.task("other", "theirs") is None


def test_the_handshake_needs_an_ingest_token(server):
    for token in ("tw_wrong", server.token("operator")):
        with pytest.raises(InvalidStatus, match="403"):
            server.socket(token)


def test_a_message_may_be_larger_than_daphne_allows_but_not_than_the_limit(server, token):
    with server.socket(token) as socket:
        assert ask(socket, {"batch": 1, "events": [ev.chunk("large", "a", "x" * 1_500_000)]})["accepted"] == 1
        with pytest.raises(ConnectionClosed) as closed:
            ask(socket, {"batch": 2, "events": [ev.chunk("large", "b", "x" * LIMIT)]})
    assert closed.value.rcvd.code == 1009 and f"limit of {LIMIT} bytes" in closed.value.rcvd.reason


@pytest.mark.parametrize("skew", [-300, 300])
def test_a_wrong_clock_is_corrected(server, token, skew):
    before = datetime.now(UTC)
    with server.socket(token) as socket:
        wrong = datetime.now(UTC) + timedelta(seconds=skew)
        ask(socket, {"batch": 1, "sentAt": ev.stamp(wrong), "events": [ev.task(f"skew{skew}", at=wrong)]})
    started = datetime.fromisoformat(server.task("translator", f"skew{skew}")["startedAt"])
    assert before <= started <= datetime.now(UTC)


def test_time_spent_waiting_for_us_is_not_a_wrong_clock(install):
    """The rate limit keeps the last batches in the socket for two seconds."""
    server = install(TASKWAKE_LIMIT_RATE=100).start()
    with server.socket(server.add_agent("queued")) as socket:
        now = datetime.now(UTC)
        batches = [[ev.spend("filler", "1")] * 400, [ev.task("next", at=now)], [ev.task("last", at=now)]]
        for events in batches:
            socket.send(json.dumps({"batch": 1, "sentAt": ev.stamp(now), "events": events}))
        assert [json.loads(socket.recv(60))["accepted"] for _ in batches] == [400, 1, 1]
        assert datetime.now(UTC) - now > timedelta(seconds=2)
    assert datetime.fromisoformat(server.task("queued", "last")["startedAt"]) == now


def test_what_was_answered_survives_a_kill(install):
    server = install().start()
    with server.socket(server.add_agent("worker")) as socket:
        assert ask(socket, {"batch": 1, "events": [ev.spend("t", "0.5")] * 100})["accepted"] == 100
        server.kill()
    assert server.report()[0]["spend"][0]["total"] == "50"

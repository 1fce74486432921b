"""POST /api/v1/events."""

import gzip
import json
import socket

import pytest

from tests.support import events as ev

EVENTS = "/api/v1/events"
LIMIT = 200_000


@pytest.fixture(scope="module")
def server(module_install):
    return module_install(TASKWAKE_LIMIT_BYTES=LIMIT, TASKWAKE_LIMIT_BATCH=50).start()


@pytest.fixture(scope="module")
def token(server):
    return server.add_agent("translator")


def test_a_batch_is_stored_once(server, token):
    batch = {"batch": 7, "events": [ev.task("once", id="1"), ev.spend("once", "0.20", id="2")]}
    first, again = (server.post(EVENTS, token=token, json=batch).json() for _ in range(2))
    assert first == {"batch": 7, "accepted": 2, "duplicates": 0, "rejected": []}
    assert again == {"batch": 7, "accepted": 0, "duplicates": 2, "rejected": []}
    assert server.task("translator", "once")["spend"][0]["total"] == "0.2"


def test_bad_and_foreign_events_are_named_and_their_neighbours_stored(server, token):
    events = [ev.task("mixed", agent="other"), ev.spend("mixed", "-1"), ev.spend("mixed", "1")]
    answer = server.post(EVENTS, token=token, json={"batch": 1, "events": events}).raise_for_status().json()
    assert answer["accepted"] == 1
    foreign, negative = answer["rejected"]
    assert foreign == {"index": 0, "error": "agent: this token may not report for 'other'"}
    assert negative["index"] == 1 and "amount" in negative["error"]
    assert server.task("other", "mixed") is None


@pytest.mark.parametrize("header", ["X-A2A-Notification-Token", "A2A-Notification-Token"])
def test_a_push_notification(server, token, header):
    headers = {
        header: token,
        "Authorization": "Bearer meant-for-a-gateway",
        "Content-Type": "application/a2a+json",
        "Host": "any-name.internal",
    }
    response = server.http.post(EVENTS, headers=headers, content=json.dumps(ev.status(header, "canceled")))
    assert response.json()["accepted"] == 1
    assert server.task("translator", header)["state"] == "canceled"


def test_only_an_ingest_token_writes(server, token):
    event = ev.task("unwanted", agent="translator")
    assert server.http.post(EVENTS, json=event).status_code == 401
    assert server.post(EVENTS, token="tw_wrong", json=event).status_code == 401
    assert server.post(EVENTS, token=server.token("viewer"), json=event).status_code == 403
    assert server.post(EVENTS, token=token, json=event | {"agent": "other"}).status_code == 403
    assert server.get(EVENTS, token=token).status_code == 405
    assert server.task("translator", "unwanted") is None


@pytest.mark.parametrize("body", [b"", b"not json", b"{}", b'{"batch": 1, "events": [5]}', b"\xff\x00", b"[" * 9000])
def test_nothing_readable_is_a_400_with_its_cause(server, token, body):
    response = server.post(EVENTS, token=token, content=body)
    assert response.status_code == 400 and response.json()["error"]


def test_an_empty_batch_is_answered(server, token):
    assert server.post(EVENTS, token=token, json={"batch": 2, "events": []}).json()["accepted"] == 0


def test_too_many_events(server, token):
    response = server.post(EVENTS, token=token, json={"batch": 1, "events": [ev.spend("many", "1")] * 51})
    assert response.status_code == 413 and "50" in response.json()["error"]
    assert server.task("translator", "many") is None


def test_gzip(server, token):
    def post(body, encoding="gzip"):
        return server.post(EVENTS, token=token, content=body, headers={"Content-Encoding": encoding})

    packed = gzip.compress(json.dumps(ev.task("packed")).encode())
    assert post(packed).json()["accepted"] == 1
    assert post(packed[:-9]).status_code == post(b"plain").status_code == 400
    assert post(packed, "br").status_code == 415
    bomb = post(gzip.compress(b" " * 200 * LIMIT))
    assert bomb.status_code == 413 and f"uncompressed, is over the limit of {LIMIT} bytes" in bomb.json()["error"]


def test_a_body_of_exactly_the_limit_is_taken(server, token):
    body = json.dumps(ev.task("full")).ljust(LIMIT)
    assert server.post(EVENTS, token=token, content=body).json()["accepted"] == 1
    assert server.post(EVENTS, token=token, content=body + " ").status_code == 413


def test_a_chunked_body_is_taken_up_to_the_limit(server, token):
    assert server.post(EVENTS, token=token, content=iter([json.dumps(ev.task("chunked")).encode()])).is_success
    response = server.post(EVENTS, token=token, content=(b" " * LIMIT for _ in range(50)))
    assert response.status_code == 413 and "TASKWAKE_LIMIT_BYTES" in response.json()["error"]


@pytest.mark.parametrize("path", [EVENTS, "/login"])
def test_a_large_body_is_refused_before_it_is_sent(server, path):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as client:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**12}\r\nExpect: 100-continue\r\n\r\n"
        client.sendall(head.encode())
        assert client.recv(4096).startswith(b"HTTP/1.1 413")


def test_the_rate_limit_is_for_each_token(install):
    server = install(TASKWAKE_LIMIT_RATE=1).start()
    noisy = server.add_agent("noisy")
    server.send(*[ev.spend("t", "1")] * 500, agent="noisy", token=noisy)
    response = server.post(EVENTS, token=noisy, json=ev.spend("t", "1"))
    assert response.status_code == 429 and 400 < int(response.headers["Retry-After"]) <= 500
    assert "TASKWAKE_LIMIT_RATE" in response.json()["error"]
    assert server.send(ev.task("quiet"))["accepted"] == 1
